import pytest

from tests.emulator.harness import emulator_in


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    """Shared by a module's tests, each of which loads its own design."""
    with emulator_in(tmp_path_factory.mktemp("emulator")) as running:
        yield running
