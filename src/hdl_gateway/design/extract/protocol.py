"""What the gateway and the extracting process hand each other, as pickled files in one folder."""

from dataclasses import dataclass

ORDER_FILE, RESULT_FILE = "order.pickle", "result.pickle"
# The exit status once GHDL has printed why it does not take the design.
REJECTED = 3
# Written when GHDL has elaborated the design, so a later crash is in working out an index.
ELABORATED_FILE = "elaborated"


@dataclass(frozen=True)
class Order:
    libghdl: str
    options: tuple[str, ...]
    # Each one's name, library and text, in the order of compilation.
    sources: tuple[tuple[str, str, bytes], ...]
    libraries: tuple[str, ...]
    # Those whose subprograms are not looked into.
    opaque_libraries: frozenset[str]
    work: str
    top: str
    architecture: str
    generics: tuple[tuple[str, str], ...]
    # Whether a generic with no value takes its type's leftmost, as in GHDL's simulator.
    is_simulated: bool
    # Whether it is for a back end that links a program, whose reals differ.
    is_linked: bool
    # Whether an index that calls one of the design's functions is worked out.
    calls_functions: bool = True


@dataclass(frozen=True)
class Extracted:
    """The result for a design. The gateway need not load one that it only passes on."""

    # From `transfer.dumps`.
    pickled: bytes
    # As in the design.
    files_read: dict[str, str]


@dataclass(frozen=True)
class Unsized:
    """The result for a top level that cannot be elaborated by itself."""

    library: str
    entity: str
    # The generics with no value, and the ports with no bounds.
    generics: tuple[str, ...]
    ports: tuple[str, ...]
