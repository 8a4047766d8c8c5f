"""Signal paths, in every spelling that simulators and people use."""

import re
from dataclasses import dataclass, field

from hdl_gateway.core.errors import GatewayError, excerpt

MAX_PATH_LENGTH = 4096


@dataclass(frozen=True)
class Index:
    """An array element or a generate iteration: a number, or an enumeration literal."""

    value: int | str

    def __str__(self) -> str:
        return f"({self.value})"


@dataclass(frozen=True)
class Slice:
    left: int | str
    right: int | str
    # Only between enumeration literals, whose order the bounds do not tell.
    direction: str = field(default="", repr=False)

    def __str__(self) -> str:
        direction = self.direction or ("downto" if int(self.left) >= int(self.right) else "to")
        return f"({self.left} {direction} {self.right})"


# A name is a scope, a signal or a record field.
Step = str | Index | Slice
SignalPath = tuple[Step, ...]

_STEP = re.compile(
    r"[./]?(?:\((?P<round>[^()]*)\)|\[(?P<square>[^\[\]]*)\])"
    r"|(?:^|[./])(?P<name>\\(?:[^\\]|\\\\)+\\|[^./()\[\]\s\\]+)"
)
_SLICE = re.compile(r"(-?[0-9]+)\s*(?::|downto|to)\s*(-?[0-9]+)")
_LITERAL_SLICE = re.compile(r"([^\W\d]\w*|'.')\s+((?i:downto|to))\s+([^\W\d]\w*|'.')")
_NUMBER = re.compile(r"-?[0-9]+")
_LITERAL = re.compile(r"\w+|'.'|\*")


def parse_path(text: str) -> SignalPath:
    """Reads `tb.u.s`, `/tb/u/s`, `sim:/tb/g(1)/r.field` or `tb.bus[7:0]`.

    Names become lower case, except extended identifiers. A leading `sim.` stays, since a top
    level may have that name: see `readings`.

    >>> parse_path("sim:/TB/Mem(3)(7 downto 0)")
    ('tb', 'mem', Index(value=3), Slice(left=7, right=0))
    """
    rest = text.strip()
    if rest[:4].lower() == "sim:":
        rest = rest[4:]
    steps: list[Step] = []
    position = 0
    while position < len(rest) <= MAX_PATH_LENGTH and (match := _STEP.match(rest, position)):
        position = match.end()
        if name := match["name"]:
            steps.append(name if name.startswith("\\") else name.lower())
        else:
            selectors = match["round"] or match["square"] or ""
            steps.extend(_selector(part.strip(), text) for part in selectors.split(","))
    if position < len(rest) or not steps or not isinstance(steps[0], str):
        raise _not_a_path(text)
    return tuple(steps)


def readings(path: SignalPath) -> list[SignalPath]:
    """The path as typed, then without the dataset name if it begins with one."""
    has_dataset = len(path) > 1 and path[0] == "sim" and isinstance(path[1], str)
    return [path, path[1:]] if has_dataset else [path]


def format_path(path: SignalPath, separator: str = ".") -> str:
    """The one spelling that replies use: `tb.gen(1).r.data(7 downto 0)`."""
    text = "".join(separator + step if isinstance(step, str) else str(step) for step in path)
    return text.removeprefix(separator)


def _selector(part: str, text: str) -> Index | Slice:
    if _NUMBER.fullmatch(part):
        return Index(int(part))
    if bounds := _SLICE.fullmatch(part.lower()):
        return Slice(int(bounds[1]), int(bounds[2]))
    if _LITERAL.fullmatch(part):
        return Index(_literal(part))
    if bounds := _LITERAL_SLICE.fullmatch(part):
        return Slice(_literal(bounds[1]), _literal(bounds[3]), bounds[2].lower())
    raise _not_a_path(text)


def _literal(word: str) -> str:
    return word if word.startswith("'") else word.lower()


def _not_a_path(text: str) -> GatewayError:
    return GatewayError(
        f"{excerpt(text)!r} is not a signal path. Write it like tb.dut.state, /tb/dut/state "
        "or tb.data(7 downto 0)."
    )
