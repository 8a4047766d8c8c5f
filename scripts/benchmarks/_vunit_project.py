"""Writes a large VUnit project: libraries of small pipelines that share a few common parts."""

from pathlib import Path

LIBRARIES = 10
BLOCKS_PER_LIBRARY = 5
STAGES_PER_BLOCK = 5
# One block needs this file, as is usual for a file of RTL.
EDITED = "lib_3/src/stage_3_2_1.vhd"

_CONTEXT = "library ieee;\nuse ieee.std_logic_1164.all;\nuse ieee.numeric_std.all;\n"
_PORTS = """port (
    clk : in std_ulogic;
    input : in unsigned(15 downto 0);
    output : out unsigned(15 downto 0) := (others => '0')
  );"""

_RUN_SCRIPT = """\
from pathlib import Path

from vunit import VUnit, __version__

project = VUnit.from_argv(**({"compile_builtins": False} if __version__ < "5" else {}))
project.add_vhdl_builtins()
for folder in sorted(Path(__file__).parent.glob("lib_*")):
    project.add_library(folder.name).add_source_files(folder / "*" / "*.vhd")
project.main()
"""

_REGISTER = f"""{_CONTEXT}
entity word_register is
  {_PORTS}
end entity;

architecture a of word_register is
begin
  output <= input when rising_edge(clk);
end architecture;
"""


def write_project(root: Path) -> None:
    files = {"run.py": _RUN_SCRIPT, "lib_common/src/word_register.vhd": _REGISTER}
    for library in range(LIBRARIES):
        for block in range(BLOCKS_PER_LIBRARY):
            name, folder = f"{library}_{block}", f"lib_{library}"
            for stage in range(STAGES_PER_BLOCK):
                files[f"{folder}/src/stage_{name}_{stage}.vhd"] = _stage(f"{name}_{stage}", stage)
            files[f"{folder}/src/block_{name}.vhd"] = _block(name)
            files[f"{folder}/test/tb_block_{name}.vhd"] = _testbench(name)
    for relative, text in files.items():
        (root / relative).parent.mkdir(parents=True, exist_ok=True)
        (root / relative).write_text(text)


def _stage(name: str, increment: int) -> str:
    return f"""{_CONTEXT}
library lib_common;

entity stage_{name} is
  {_PORTS}
end entity;

architecture a of stage_{name} is
  signal sum : unsigned(15 downto 0) := (others => '0');
begin
  sum <= input + {increment};
  held : entity lib_common.word_register port map (clk => clk, input => sum, output => output);
end architecture;
"""


def _block(name: str) -> str:
    stages = "\n".join(
        f"  stage_{n} : entity work.stage_{name}_{n} port map (clk, words({n}), words({n + 1}));"
        for n in range(STAGES_PER_BLOCK)
    )
    return f"""{_CONTEXT}
entity block_{name} is
  {_PORTS}
end entity;

architecture a of block_{name} is
  type words_t is array (0 to {STAGES_PER_BLOCK}) of unsigned(15 downto 0);
  signal words : words_t := (others => (others => '0'));
begin
  words(0) <= input;
{stages}
  output <= words({STAGES_PER_BLOCK});
end architecture;
"""


def _testbench(name: str) -> str:
    return f"""{_CONTEXT}
library vunit_lib;
context vunit_lib.vunit_context;

entity tb_block_{name} is
  generic (runner_cfg : string);
end entity;

architecture tb of tb_block_{name} is
  signal clk : std_ulogic := '0';
  signal input, output : unsigned(15 downto 0) := (others => '0');
begin
  clk <= not clk after 5 ns;
  dut : entity work.block_{name} port map (clk, input, output);

  main : process
  begin
    test_runner_setup(runner, runner_cfg);
    if run("test_sums") then
      for value in 1 to 200 loop
        input <= to_unsigned(value, 16);
        wait for {10 * (STAGES_PER_BLOCK + 1)} ns;
        check_equal(output, value + {sum(range(STAGES_PER_BLOCK))});
      end loop;
    end if;
    test_runner_cleanup(runner);
  end process;
end architecture;
"""
