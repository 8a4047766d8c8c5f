import shutil

import pytest

from tests.stack.stack import REPOSITORY, running_stack


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """One stack on a copy of the example, owned by root. A test leaves it healthy."""
    project = tmp_path_factory.mktemp("stack") / "project"
    shutil.copytree(REPOSITORY / "vhdl_example", project)
    with running_stack(project) as running:
        yield running
