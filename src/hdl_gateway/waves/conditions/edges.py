"""The levels and edges of a bit."""

import numpy as np

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.hdl.time import MAX_TIME
from hdl_gateway.hdl.types import is_boolean, type_text
from hdl_gateway.waves.history import EVENT, History, Mask, Times


def edges(name: str, history: History, *, rising: bool) -> Times:
    """As in VHDL, from 0 or L to 1 or H, or the reverse; never from or to an unknown value."""
    return history.times[1:].compress(edge_rows(name, history, rising=rising))


def edge_rows(name: str, history: History, *, rising: bool) -> Mask:
    """Which rows, of those after the first, begin with an edge. An event rises when it fires."""
    if history.type == EVENT and rising:
        # The first row whose count is unknown is a pause in the dump, and later ones are firings.
        return np.asarray(history.unknown[:-1] | ~history.unknown[1:])
    high, low = levels(name, history)
    before, after = (low, high) if rising else (high, low)
    return before[:-1] & after[1:]


def once_initialised(history: History) -> History:
    """Taking its first value in the delta cycles of time 0 is no change, unless it is an edge."""
    if history.times[0] >= 0 or history.times[1:2].tolist() != [0]:
        return history
    first = history.between(-1, 0)
    is_edge = is_bit(first) and any(edge_rows("", first, rising=each)[0] for each in (True, False))
    return history if is_edge else history.between(0, MAX_TIME)


def levels(name: str, history: History) -> tuple[Mask, Mask]:
    """The rows in which a bit or boolean is high, and those in which it is low."""
    kind = history.type
    if is_boolean(kind):
        return history.values[:, 0] == 1, history.values[:, 0] == 0
    if not is_bit(history):
        raise GatewayError(
            f"{name} is of type {type_text(kind)}, not a bit or boolean. Compare it with a value, "
            f"select one bit, or use changed({name})."
        )
    # Masking bit 2 of a position turns L and H into 0 and 1.
    strong = history.logic[:, 0] & 0b1011
    return strong == 3, strong == 2


def is_bit(history: History) -> bool:
    kind = history.type
    return is_boolean(kind) or (
        kind.scalar_count == 1 and bool(getattr(kind, "logic_values", None))
    )
