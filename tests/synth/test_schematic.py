import pytest
from PIL import Image

from tests.synth.designs import COUNTER, entity

pytestmark = pytest.mark.anyio


def counters(count):
    return COUNTER + entity(
        f"g : for k in 1 to {count} generate u : entity work.counter "
        "port map (clk, q(4 * k - 1 downto 4 * k - 4)); end generate;",
        ports='clk : in std_logic; \\say "<b>"\\ : in std_logic; '
        f"q : out unsigned({4 * count - 1} downto 0)",
    )


async def test_a_level_is_drawn(bench):
    reply = await bench.ok("schematic", counters(2))
    assert (reply["detail"], reply["instances"]) == ("gates", ["g(1).u", "g(2).u"])
    with Image.open(bench.root / reply["picture"]) as picture:
        colours = {colour for _, colour in picture.convert("RGB").getcolors(2**16)}
    instance, register = (0xCF, 0xE2, 0xF3), (0xFF, 0xF2, 0xCC)
    assert (instance in colours, register in colours) == (True, False)


async def test_a_large_level_is_refused_with_advice_that_works(bench):
    reply = await bench.reply("schematic", counters(90))
    assert not reply["ok"]
    assert "too large to draw legibly" in reply["error"]
    inner = await bench.ok("schematic", instance=reply["instances"][6].upper())
    assert inner["level"] == "top.g(7).u"
    assert "Near names: g(9).u" in await bench.error("schematic", instance="g(9).v")


async def test_much_logic_is_drawn_as_blocks(bench):
    chain = entity(
        "s(0) <= a; g : for k in 1 to 50 generate s(k) <= s(k - 1) xor b; end generate;"
        "y <= s(50) when rising_edge(clk);",
        "signal s : unsigned(0 to 50);",
    )
    assert (await bench.ok("schematic", chain))["detail"] == "blocks"
