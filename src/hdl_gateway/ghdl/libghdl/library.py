"""Loading the library, and Ada's ways of passing things."""

import ctypes
import os
from collections.abc import Callable
from functools import cache
from typing import Any

_loaded: list[ctypes.CDLL] = []


class _AdaString(ctypes.Structure):
    _fields_ = (("characters", ctypes.c_char_p), ("bounds", ctypes.POINTER(ctypes.c_int32 * 2)))


class _AdaResult(ctypes.Structure):
    _fields_ = (("characters", ctypes.c_void_p), ("bounds", ctypes.POINTER(ctypes.c_int32 * 2)))


def load(path: str) -> None:
    _loaded.append(ctypes.CDLL(path, os.RTLD_NOW))
    function("libghdl_init")()


@cache
def function(symbol: str, result: Any = ctypes.c_int32, *arguments: Any) -> Callable[..., Any]:
    """With no `arguments`, each is taken for a 32-bit number unless it is a ctypes object."""
    found = _loaded[0][symbol]
    found.restype = result
    if arguments:
        found.argtypes = arguments
    return found


def variable(symbol: str, kind: Any = ctypes.c_int32) -> Any:
    return kind.in_dll(_loaded[0], symbol)


def set_flag(symbol: str, is_on: bool = True) -> None:
    variable(symbol, ctypes.c_bool).value = is_on


def string(text: str) -> _AdaString:
    data = os.fsencode(text)
    return _AdaString(data, ctypes.pointer((ctypes.c_int32 * 2)(1, len(data))))


def string_result(symbol: str, argument: int) -> str:
    found = function(symbol, _AdaResult)(argument)
    first, last = found.bounds.contents
    return ctypes.string_at(found.characters, last - first + 1).decode("latin-1")


def name_id(name: str) -> int:
    """The library's number for a name; 0 for none."""
    data = os.fsencode(name)
    return int(function("name_table__get_identifier_with_len")(data, len(data))) if name else 0


@cache
def name_bytes(number: int) -> bytes:
    text = function("name_table__get_name_ptr", ctypes.c_char_p)(number) if number else b""
    return bytes(text)
