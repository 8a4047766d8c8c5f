"""Files of the repository that ship in the package: the example, and what builds the image."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# In a checkout they are where they were written; pyproject.toml lists what a wheel gets.
ROOT = PACKAGE / "files" if (PACKAGE / "files").is_dir() else PACKAGE.parents[1]
EXAMPLE = ROOT / "vhdl_example"
