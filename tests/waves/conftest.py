from contextlib import ExitStack

import pytest

from tests.waves.recordings import OPTIONS, opened, record


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    """A folder with one run as zoo.ghw, zoo.fst and zoo.vcd."""
    folder = tmp_path_factory.mktemp("zoo")
    for suffix in OPTIONS:
        record("zoo", folder / f"zoo{suffix}")
    return folder


@pytest.fixture
def open_text(tmp_path):
    """Saves a VCD's text or bytes, and opens it as a source."""
    with ExitStack() as stack:

        def open_text(contents):
            path = tmp_path / f"{len(list(tmp_path.iterdir()))}.vcd"
            path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
            return stack.enter_context(opened(path))

        yield open_text
