"""A copy of the design's RTI for GHDL's waveform writers, which cannot be trusted with their own.

They skip a case generate, crash on some types, and look for bounds in the wrong frame. The copy
has only scopes and signals, gives every location as an address, and has a placeholder for each
signal whose bounds are not known or whose type no writer takes.
"""

import ctypes
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from hdl_gateway.ghdl.runtime import layout, rti, scopes, substitutes
from hdl_gateway.ghdl.runtime.frames import Frames, UnknownBoundsError, bounds_of
from hdl_gateway.ghdl.runtime.memory import WORD, byte, pointer, uint32
from hdl_gateway.ghdl.runtime.scopes import RuntimeScope
from hdl_gateway.ghdl.runtime.shapes import Shaper
from hdl_gateway.ghdl.runtime.substitutes import allocate, new, store, words

_SCALARS = (rti.B1, rti.E8, rti.E32, rti.I32, rti.I64, rti.F64, rti.P32, rti.P64)
_INDICES = (rti.B1, rti.E8, rti.I32)
_WORD = struct.Struct("Q")

_vectors: dict[tuple[int, bytes], int] = {}


@contextmanager
def in_place() -> Iterator[None]:
    root, top = scopes.root_node(), scopes.top()
    original = ctypes.string_at(root, layout.STATEMENT_BYTES)
    packages = [_package(each) for each in scopes.packages()]
    copy = _changed(original, _listing(packages) | {layout.PARENT: _architecture(top, top.base)})
    ctypes.memmove(root, copy, len(copy))
    try:
        yield
    finally:
        ctypes.memmove(root, original, len(original))


def _package(scope: RuntimeScope) -> int:
    (region,) = scope.regions
    # The writers find std_ulogic by going through the real ones.
    if not _signals(scope.regions):
        return region
    return _copy(region, layout.UNIT_BYTES, _listing(_contents(scope, 0)))


def _architecture(scope: RuntimeScope, base: int) -> int:
    entity, architecture = scope.regions
    bare_entity = _copy(entity, layout.UNIT_BYTES, _listing([]))
    return _copy(
        architecture,
        layout.UNIT_BYTES,
        _listing(_contents(scope, base)) | {layout.PARENT: bare_entity},
    )


def _contents(scope: RuntimeScope, base: int) -> list[int]:
    """`base` is what the writer will take for this scope's frame."""
    nodes = []
    for signal in _signals(scope.regions):
        try:
            nodes.append(_signal(signal, scope))
        except UnknownBoundsError:
            nodes.append(substitutes.placeholder(signal))
    for statement in scopes.statements(scope.regions):
        try:
            nodes += [
                _statement(statement, each, base) for each in scopes.made_by(statement, scope)
            ]
            is_known = not scopes.is_hidden(statement, scope)
        except UnknownBoundsError:
            is_known = False
        if not is_known:
            nodes.append(substitutes.placeholder(statement))
    return nodes


def _statement(statement: int, inner: RuntimeScope, base: int) -> int:
    kind, region = byte(statement), inner.regions[0]
    if kind == rti.BLOCK:
        return _copy(
            statement,
            layout.STATEMENT_BYTES,
            _listing(_contents(inner, base)) | {layout.LOCATION: 0},
        )
    # An instance's frame starts with its architecture. The slot holds the frame, and branch 0.
    frame = allocate(WORD)
    slot = words([frame, 0]) - base
    if kind == rti.INSTANCE:
        ctypes.c_uint64.from_address(frame).value = _architecture(inner, frame)
        return _copy(statement, layout.INSTANCE_BYTES, {layout.LINK: slot})
    if kind == rti.FOR_GENERATE:
        body = _copy(
            region, layout.STATEMENT_BYTES, _listing([_iterator(inner), *_contents(inner, frame)])
        )
        return _copy(statement, layout.STATEMENT_BYTES, {layout.LOCATION: slot, layout.BODY: body})
    body = _copy(region, layout.STATEMENT_BYTES, _listing(_contents(inner, frame)))
    changes = {0: rti.IF_GENERATE, layout.LOCATION: slot} | _listing([body])
    return _copy(statement, layout.STATEMENT_BYTES, changes)


def _iterator(iteration: RuntimeScope) -> int:
    """Each iteration becomes a loop of its own, whose range has the length 1."""
    iterator = scopes.iterator_of(iteration.regions[0])
    subtype = pointer(iterator + layout.OBJECT_TYPE)
    if (kind := byte(rti.chain(subtype)[-1])) not in _INDICES:
        raise UnknownBoundsError
    single = store((layout.RANGE_I32 if kind == rti.I32 else layout.RANGE_E8).pack(0, 0, 0, 1))
    once = _copy(subtype, layout.SUBTYPE_BYTES, {rti.BOUNDS[rti.SCALAR_SUBTYPE]: single})
    changes = {layout.LOCATION: iteration.address_of(iterator), layout.OBJECT_TYPE: once}
    return _copy(iterator, layout.OBJECT_BYTES, changes)


@cache
def _signals(regions: tuple[int, ...]) -> list[int]:
    return [
        node
        for region in regions
        for node in rti.children(region)
        if byte(node) in (rti.SIGNAL, rti.PORT)
    ]


def _signal(signal: int, scope: RuntimeScope) -> int:
    address = scope.address_of(signal)
    head, kind, tail = _split(signal)
    if not _is_writable(kind):
        return substitutes.placeholder(signal)
    if _is_plain_vector(kind):
        # Most of a large design. Instances with equal bounds share one type.
        key = kind, ctypes.string_at(bounds_of(kind, scope.frames), layout.VECTOR_LAYOUT_BYTES)
        kind = _vectors.get(key) or _vectors.setdefault(key, _checked_type(kind, address, scope))
    elif not _is_fixed(kind):
        kind = _checked_type(kind, address, scope)
    return new(head + _WORD.pack(address) + _WORD.pack(kind) + tail)


@cache
def _split(signal: int) -> tuple[bytes, int, bytes]:
    """What comes before its location, its type, and what follows."""
    data = ctypes.string_at(_copy(signal, layout.OBJECT_BYTES, {}), layout.OBJECT_BYTES)
    return (
        data[: layout.LOCATION],
        pointer(signal + layout.OBJECT_TYPE),
        data[layout.OBJECT_TYPE + WORD :],
    )


def _checked_type(kind: int, address: int, scope: RuntimeScope) -> int:
    shape, address = Shaper(scope.frames, is_signal=True).of_object(kind, address)
    if substitutes.has_long_enumeration(kind):
        substitutes.write_as_integers(shape, address)
    return _type(kind, scope.frames)


@cache
def _is_plain_vector(node: int) -> bool:
    base = rti.chain(node)[-1]
    if byte(node) != rti.ARRAY_SUBTYPE or not _is_fixed(base):
        return False
    indices = [byte(rti.chain(each)[-1]) for each in rti.index_types(base)]
    return indices == [rti.I32] and byte(rti.parts(base)[0]) not in rti.UNBOUNDED


@cache
def _is_writable(node: int) -> bool:
    indices = rti.index_types(node) if byte(node) == rti.ARRAY else []
    if any(byte(rti.chain(each)[-1]) not in _INDICES for each in indices):
        return False
    parts = rti.parts(node)
    return all(map(_is_writable, parts)) if parts else byte(node) in _SCALARS


@cache
def _is_fixed(node: int) -> bool:
    """Whether nothing in this type depends on a frame, or needs a substitute."""
    if byte(node) == rti.E32:
        return False
    parts = rti.parts(node) + (rti.index_types(node) if byte(node) == rti.ARRAY else [])
    is_placed = not (byte(node + layout.DEPTH) or byte(node + layout.MAX_DEPTH))
    return not parts or (is_placed and all(map(_is_fixed, parts)))


def _type(node: int, frames: Frames) -> int:
    if _is_fixed(node):
        return node
    if byte(rti.chain(node)[-1]) == rti.E32:
        return substitutes.long_enumeration(node)
    kind, parts = byte(node), [_type(part, frames) for part in rti.parts(node)]
    if kind == rti.SCALAR_SUBTYPE and not Shaper(frames, is_signal=True).knows_range_of(node):
        changes = {rti.BOUNDS[kind]: store(_whole_range(rti.chain(node)[-1]))}
    else:
        changes = {rti.BOUNDS[kind]: bounds_of(node, frames)} if kind in rti.BOUNDS else {}
    if kind in (rti.RECORD, rti.OPEN_RECORD):
        pairs = zip(rti.fields(node), parts, strict=True)
        fields = [
            _copy(field, layout.OBJECT_BYTES, {layout.MADE_FROM: part}) for field, part in pairs
        ]
        return _copy(node, layout.TYPE_BYTES, changes | {layout.FIELDS: words(fields)})
    if kind == rti.ARRAY:
        changes[layout.INDEX_TYPES] = words([rti.chain(each)[-1] for each in rti.index_types(node)])
    return _copy(
        node,
        layout.TYPE_BYTES if kind == rti.ARRAY else layout.SUBTYPE_BYTES,
        changes | {layout.MADE_FROM: parts[0]},
    )


def _whole_range(base: int) -> bytes:
    if byte(base) in (rti.B1, rti.E8):
        return layout.RANGE_E8.pack(0, uint32(base + layout.LITERAL_COUNT) - 1, 0, 0)
    if byte(base) == rti.F64:
        return layout.RANGE_F64.pack(-sys.float_info.max, sys.float_info.max, 0, 0)
    form, limit = (
        (layout.RANGE_I32, 2**31) if byte(base) in (rti.I32, rti.P32) else (layout.RANGE_I64, 2**63)
    )
    return form.pack(-limit, limit - 1, 0, 0)


def _listing(nodes: list[int]) -> dict[int, int]:
    return {layout.CHILD_COUNT: len(nodes), layout.CHILDREN: words([*nodes, 0])}


def _copy(node: int, size: int, changes: dict[int, int]) -> int:
    """At depth 0, so that a location is an address."""
    return store(
        _changed(_bytes_of(node, size), {0: uint32(node) & layout.HEAD_WITHOUT_DEPTHS} | changes)
    )


_bytes_of = cache(ctypes.string_at)


def _changed(original: bytes, words: dict[int, int]) -> bytes:
    data = bytearray(original)
    for offset, word in words.items():
        _WORD.pack_into(data, offset, word % 2**64)
    return bytes(data)
