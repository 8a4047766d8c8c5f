"""Whether a build of libghdl is read rightly: a design with each layout that we rely on."""

from pathlib import Path
from tempfile import gettempdir

from hdl_gateway.core.errors import GatewayError, SetupError
from hdl_gateway.design import transfer
from hdl_gateway.design.connectivity import Connectivity
from hdl_gateway.design.elaborating import Elaboration, elaborate
from hdl_gateway.design.extract.protocol import Extracted
from hdl_gateway.design.lookup import descendants, path_of
from hdl_gateway.design.model import Design
from hdl_gateway.design.request import DesignSources
from hdl_gateway.design.sources import SourceText
from hdl_gateway.ghdl import trials
from hdl_gateway.ghdl.installation import Ghdl
from hdl_gateway.hdl.paths import format_path

_TIMEOUT_S = 30
_TEXT = """\
package p is
  type pair is record flag : boolean; bits : bit_vector(5 downto 2); gain : real; end record;
  signal shared_flag : bit;
end;
entity leaf is
  generic (n : integer range -4 to 9; r : work.p.pair := (true, "0110", 1.5); t : time := 2 ns);
  port (y : buffer bit_vector(0 to n));
end;
architecture a of leaf is begin y(n - 1 to n) <= "01"; end;
entity trial is end;
architecture a of trial is
  component leaf is generic (n : integer); port (y : buffer bit_vector(0 to n)); end component;
  signal r : work.p.pair;
begin
  g : for i in 3 downto 3 generate u : leaf generic map (i) port map (r.bits); end generate;
  process (r) begin work.p.shared_flag <= r.bits(2); end process;
end;
"""
_EXPECTED = [
    "trial.r pair 6 driven at 9 as trial.g(3).u.y(2 to 3) read at 16",
    "trial.g(3).u n integer range -4 to 9 (3,)",
    "trial.g(3).u r pair (1, 0, 1, 1, 0, 1.5)",
    "trial.g(3).u t time (2000000,)",
    "trial.g(3).u.y buffer bit_vector(0 to 3) 4 driven at 9 as trial.g(3).u.y(2 to 3) read at 16",
    "p.shared_flag bit 1 driven at 16 as p.shared_flag",
]


async def require_trusted(ghdl: Ghdl) -> None:
    if not trials.is_trusted(ghdl, "libghdl"):
        await run(ghdl)
        trials.note_pass(ghdl, "libghdl")


async def run(ghdl: Ghdl) -> None:
    source = SourceText("trial.vhd", "work", "08", _TEXT)
    trial = Elaboration(
        DesignSources("work", "trial", None, (), "08", (source,)), Path(gettempdir())
    )
    try:
        result = await elaborate(trial, ghdl, _TIMEOUT_S)
        found = _facts(transfer.loads(result.pickled)) if isinstance(result, Extracted) else []
        cause = "it gave wrong answers" if found != _EXPECTED else ""
    except SetupError:
        raise
    except GatewayError as error:
        cause = error.code
    if cause:
        raise SetupError(
            f"The library of GHDL {ghdl.version} failed a self-test ({cause}), so no design is "
            "read with it. Use GHDL 5.0.1, as in `hdl-gateway serve --docker`."
        )


def _facts(design: Design) -> list[str]:
    connectivity, facts = Connectivity(design), list[str]()
    for scope in (design.top, *descendants(design.top), *design.packages):
        where = format_path(scope.path)
        facts += (f"{where} {g.name} {g.type_text} {g.scalars}" for g in scope.generics)
        for signal in scope.signals.values():
            words = [
                format_path(signal.path),
                signal.mode,
                signal.type_text,
                str(signal.whole.size),
            ]
            for use in connectivity.drivers(signal.whole):
                words.append(f"driven at {use.line} as {format_path(path_of(use.part))}")
            words += {f"read at {use.line}" for use in connectivity.loads(signal.whole)}
            facts.append(" ".join(filter(None, words)))
    return facts
