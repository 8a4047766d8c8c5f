"""What each statement of a VHDL file reads and assigns.

The file has compiled, so this only skims it. It steers which signals are shown, and never what
their values are.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from hdl_gateway.vhdl.source import bare_code

# A record's fields stay with its name, and so does an attribute.
_TOKEN = re.compile(r"[a-z]\w*(?:\.[a-z]\w*)*(?:'[a-z]\w*)?|\d[\w.#]*|<=|:=|=>|\n|\S")
_SHAPES = ("range", "reverse_range", "length", "left", "right", "high", "low", "subtype")
_NAMED_ENDS = ("if", "case", "loop", "generate", "block", "process")
_UNTRACKED_ENDS = ("record", "units", "component", "protected", "for", "view")
_UNITS = ("entity", "architecture", "package", "configuration", "context")
_SUBPROGRAMS = ("procedure", "function", "pure", "impure")
_DECLARATIONS = ("signal", "type", "subtype", "attribute", "component", "use", "library", "file")
_MODES = ("in", "out", "inout", "buffer")
_MAX_NESTING = 200

Words = Sequence[str]


@dataclass(frozen=True)
class Clock:
    name: str
    is_rising: bool


@dataclass(eq=False)
class Process:
    label: str
    clocks: list[Clock] = field(default_factory=list)
    has_wait: bool = False


@dataclass(frozen=True)
class Place:
    """What surrounds a statement."""

    # The labels of generate statements and blocks, from the outside in.
    regions: tuple[str, ...] = ()
    # The signals that its branch of a generate statement declares. They tell if it was chosen.
    declared: tuple[str, ...] = ()
    process: Process | None = None
    subprogram: str = ""
    # The names in the conditions under which it runs.
    guards: tuple[str, ...] = ()
    # The lines of the `if run("…")` that it stands under.
    test_lines: range | None = None


@dataclass(frozen=True)
class Statement:
    lines: range
    place: Place
    # Its first word after any label, such as `wait` or a procedure's name.
    word: str
    reads: tuple[str, ...]
    target: str = ""
    # The names whose value the target takes as it is, so that a record's fields stay apart.
    copied: tuple[str, ...] = ()


@dataclass(frozen=True)
class Association:
    # A name, or a position.
    formal: str | int
    actuals: tuple[str, ...]
    is_copy: bool


@dataclass(frozen=True)
class Instance:
    label: str
    entity: str
    architecture: str
    regions: tuple[str, ...]
    ports: tuple[Association, ...]


@dataclass
class Unit:
    kind: str
    name: str
    # Of an architecture.
    entity: str = ""
    # Of an entity: each port's mode, in order.
    ports: dict[str, str] = field(default_factory=dict)
    statements: list[Statement] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)

    @cached_property
    def assignments(self) -> dict[str, list[Statement]]:
        """By the name of the target, without its fields."""
        found: dict[str, list[Statement]] = {}
        for statement in self.statements:
            found.setdefault(statement.target.partition(".")[0], []).append(statement)
        return found


def skim(text: str) -> list[Unit]:
    skimmer = _Skimmer()
    for words, lines in _phrases(bare_code(text).lower()):
        skimmer.take(words, lines)
    return skimmer.units


def _phrases(code: str) -> Iterator[tuple[list[str], range]]:
    """Statements, and the heads of compound ones. Each ends with the word that closed it."""
    words: list[str] = []
    line, first, depth = 1, 1, 0
    for word in _TOKEN.findall(code):
        if word == "\n":
            line += 1
            continue
        if not words:
            if word in ("begin", "else", "is", "body", "postponed"):
                continue
            first = line
        words.append(word)
        depth = max(0, depth + (word == "(") - (word == ")"))
        if not depth and _is_complete(words):
            yield words, range(first, line + 1)
            words = []


def _is_complete(words: Words) -> bool:
    last, head = words[-1], words[2 if len(words) > 2 and words[1] == ":" else 0]
    if last == ";" or head == "end":
        return last == ";"
    if last == "is":
        return head in ("case", *_UNITS, *_SUBPROGRAMS)
    if last in ("=>", ")"):
        return head == ("when" if last == "=>" else "(")
    return last in ("then", "loop", "generate", "process", "block", "record", "protected", "units")


class _Skimmer:
    def __init__(self) -> None:
        self.units: list[Unit] = []
        self._open: list[tuple[str, Place]] = []

    @property
    def _place(self) -> Place:
        return self._open[-1][1] if self._open else Place()

    def take(self, words: Words, lines: range) -> None:
        label = ""
        if len(words) > 2 and words[1] == ":":
            label, words = words[0], words[2:]
        head, last = words[0], words[-1]
        if head == "end":
            self._close(words[1] if words[1] != "postponed" else "process")
        elif head in _UNITS and last == "is":
            names = [word for word in words[1:] if word not in ("body", "of")]
            self.units.append(Unit(head, names[0], names[1] if head == "architecture" else ""))
            self._open = [("unit", Place())]
        elif not self._open:
            return
        elif last != ";":
            self._begin(label, words, lines)
        elif head == "new":
            self._close("")
        elif head == "signal" and self._open[-1][0] == "generate":
            place = self._place
            self._open[-1] = ("generate", replace(place, declared=(*place.declared, words[1])))
        elif head == "port":
            self.units[-1].ports |= _ports(words)
        elif label and not self._place.process and ("port", "map") in pairwise(words):
            self.units[-1].instances.append(_instance(label, words, self._place.regions))
        elif head not in (*_DECLARATIONS, *_SUBPROGRAMS, "generic"):
            self._add(_statement(words, lines, self._place), words)

    def _begin(self, label: str, words: Words, lines: range) -> None:
        head, last, place = words[0], words[-1], self._place
        if last in ("generate", "block") and label:
            self._push(last, replace(place, regions=(*place.regions, label), declared=()))
        elif last in ("generate", "=>") and self._open[-1][0] == "generate":
            self._open[-1] = ("generate", replace(place, declared=()))
        elif last == "process":
            self._push(last, replace(place, process=Process(label)))
        elif head in _SUBPROGRAMS:
            name = next((word for word in words if word not in _SUBPROGRAMS), "")
            self._push("subprogram", replace(place, subprogram=name))
        elif last == "loop" or head in ("if", "elsif", "case"):
            reads = names_in(words[1:-1])
            self._add(Statement(lines, place, head, reads), words)
            inner = replace(place, guards=tuple(dict.fromkeys([*reads, *place.guards])))
            if "run" in reads:
                inner = replace(inner, test_lines=lines)
            if head == "elsif":
                self._open[-1] = (self._open[-1][0], inner)
            else:
                self._push("loop" if last == "loop" else head, inner)

    def _push(self, kind: str, place: Place) -> None:
        if len(self._open) < _MAX_NESTING:
            self._open.append((kind, place))

    def _close(self, word: str) -> None:
        if self._open and word not in _UNTRACKED_ENDS:
            kinds = (word,) if word in _NAMED_ENDS else ("subprogram", "unit")
            if self._open[-1][0] in kinds:
                self._open.pop()

    def _add(self, statement: Statement, words: Words) -> None:
        clocks, place = list(_clocks(words)), statement.place
        if clocks and not (place.process or place.subprogram):
            statement = replace(statement, place=replace(place, process=Process("")))
        self.units[-1].statements.append(statement)
        if process := statement.place.process:
            process.clocks += [each for each in clocks if each not in process.clocks]
            process.has_wait |= statement.word == "wait"


def names_in(words: Words) -> tuple[str, ...]:
    """Those whose value is read. Keywords come along, and later match no signal."""
    names = []
    for word, following in pairwise([*words, ""]):
        name, _, attribute = word.partition("'")
        if word[0].isalpha() and attribute not in _SHAPES and following != "=>":
            names.append(name)
    return tuple(dict.fromkeys(names))


def _clocks(words: Words) -> Iterator[Clock]:
    for number, word in enumerate(words[:-2]):
        if word in ("rising_edge", "falling_edge"):
            yield Clock(words[number + 2], word == "rising_edge")
        elif word.endswith("'event"):
            yield Clock(word.removesuffix("'event"), is_rising=True)


def _statement(words: Words, lines: range, place: Place) -> Statement:
    head = words[0]
    if head == "alias" and "is" in words:
        reads = names_in([word for word in words[words.index("is") + 1 :] if word != "signal"])[:1]
        return Statement(lines, place, head, reads, words[1], copied=reads)
    if head in ("variable", "constant"):
        reads = names_in(words[words.index(":=") :]) if ":=" in words else ()
        return Statement(lines, place, head, reads, words[1])
    start = words.index("select") + 1 if head == "with" and "select" in words else 0
    depth = 0
    for number, word in enumerate(words if head not in ("assert", "wait", "return") else ()):
        depth += (word == "(") - (word == ")")
        if not depth and number > start and word in ("<=", ":="):
            value = words[number + 1 : -1]
            reads = names_in([*value, *words[start + 1 : number], *words[1:start]])
            return Statement(lines, place, head, reads, words[start], _copied(words[number:]))
    return Statement(lines, place, head, names_in(words[1:]))


def _copied(words: Words) -> tuple[str, ...]:
    return tuple(
        name
        for before, name, after in zip(words, words[1:], words[2:], strict=False)
        if before in ("<=", ":=", "else", ",") and after in (";", "when", "after")
    )


def _items(words: Words, start: int, separator: str) -> Iterator[Words]:
    """Of the list whose bracket opens at `start`."""
    depth, first = 0, start + 1
    for number in range(start, len(words)):
        depth += (words[number] == "(") - (words[number] == ")")
        if not depth or (depth == 1 and words[number] == separator):
            yield words[first:number]
            first = number + 1
        if not depth:
            return


def _ports(words: Words) -> dict[str, str]:
    ports: dict[str, str] = {}
    for item in _items(words, 1, ";"):
        if ":" in item[:-1]:
            colon = item.index(":")
            mode = item[colon + 1] if item[colon + 1] in _MODES else "in"
            ports |= {name: mode for name in names_in(item[:colon]) if name != "signal"}
    return ports


def _instance(label: str, words: Words, regions: tuple[str, ...]) -> Instance:
    named = 1 if words[0] in ("entity", "component", "configuration") else 0
    architecture = words[named + 2] if words[named + 1] == "(" else ""
    start = list(pairwise(words)).index(("port", "map")) + 2
    ports = []
    for position, item in enumerate(_items(words, start, ",")):
        is_named = "=>" in item[1:] and item[0] != "("
        actual = item[item.index("=>") + 1 :] if is_named else item
        is_whole = len(actual) == 1 and (not is_named or item[1] == "=>")
        ports.append(Association(item[0] if is_named else position, names_in(actual), is_whole))
    return Instance(label, words[named].rpartition(".")[2], architecture, regions, tuple(ports))
