import pytest

from tests.debug.walk import red_to_pass

pytestmark = pytest.mark.anyio


async def test_a_red_test_is_debugged_beside_the_stacks_emulator(stack):
    package = stack.project / "src" / "divider_pkg.vhd"
    sound = package.read_text()
    package.write_text(sound.replace("boolean := false", "boolean := true"))
    try:
        async with stack.client() as client:
            before = await client.call("vcc_get_time")
            await red_to_pass(client)
            after = await client.call("vcc_get_time")
            assert (after["target"], after["result"]) == ("emulator", before["result"])
    finally:
        package.write_text(sound)
