"""What the gateway and its reader process say to each other, as pickles behind their length."""

import pickle
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# As in `jobs`, which the reader leaves alone: asyncio would add a quarter to its start-up.
Reply = dict[str, Any]

LENGTH = struct.Struct("<Q")


@dataclass(frozen=True)
class Question:
    query: str
    # A file, or None for a live target, which the reader reaches by way of the gateway.
    sources: tuple[Path | None, ...]
    arguments: dict[str, Any]


@dataclass(frozen=True)
class LiveCall:
    """From the reader: call a method of the question's n-th source, and send the result."""

    source: int
    method: str
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Failure:
    message: str


def encode(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(data)) + data
