"""What the gateway and its reader process say to each other, as pickles behind their length."""

import pickle
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hdl_gateway.core import errors
from hdl_gateway.core.errors import GatewayError
from hdl_gateway.waves.answers import Answer
from hdl_gateway.waves.questions import Question

LENGTH = struct.Struct("<Q")


@dataclass(frozen=True)
class Inquiry:
    question: Question[Answer]
    # A file, or None for a live target, which the reader reaches by way of the gateway.
    sources: tuple[Path | None, ...]


@dataclass(frozen=True)
class LiveCall:
    """From the reader: call a method of the inquiry's n-th source, and send the result."""

    source: int
    method: str
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Refusal:
    """An error on its way. It keeps its code, but not a subclass whose module may need numpy."""

    kind: type[GatewayError]
    message: str
    fields: dict[str, object]

    @staticmethod
    def of(error: GatewayError) -> "Refusal":
        kind = next(each for each in type(error).__mro__ if each.__module__ == errors.__name__)
        return Refusal(kind, str(error), error.fields)

    def as_error(self) -> GatewayError:
        return self.kind(self.message, **self.fields)


def encode(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(data)) + data
