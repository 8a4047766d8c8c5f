"""Pickling a design. Its scopes and signals all lead to each other, too deeply for recursion."""

import gc
import io
import pickle
from typing import Any

from hdl_gateway.design.model import Design, Scope


class _Pickler(pickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        return (object.__new__, (Scope,)) if type(thing) is Scope else NotImplemented


def dumps(result: object) -> bytes:
    """Each scope is first made empty, and filled afterwards."""
    scopes = result.scopes if isinstance(result, Design) else []
    contents = [[getattr(scope, name) for name in Scope.__slots__] for scope in scopes]
    _Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump((scopes, contents, result))
    return file.getvalue()


def loads(data: bytes) -> Any:
    # The collector would go through the growing design again and again.
    gc.disable()
    try:
        scopes, contents, result = pickle.loads(data)
    finally:
        gc.enable()
    for scope, content in zip(scopes, contents, strict=True):
        for name, value in zip(Scope.__slots__, content, strict=True):
            setattr(scope, name, value)
    return result
