"""An FST chain: the changes of one variable in one block, each some time steps after the last."""

import zlib
from typing import Any

import lz4.block
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hdl_gateway.hdl.logic import LOGIC_VALUES
from hdl_gateway.waves.formats.dumps.dump import ZERO, logic_positions
from hdl_gateway.waves.formats.varints import Bytes, Cursor, Numbers, all_unsigned, starting_at
from hdl_gateway.waves.history import MAX_HISTORY_BYTES

# By the low four bits of a single bit's change: an even code is 0 or 1, an odd one another value.
_BIT_VALUES = np.array([LOGIC_VALUES.index(each) for each in "0X1Z0H1U0W1L0-1X"], np.uint8)
_RECORDS_PER_PASS = 2**15


def decompress(method: str, data: bytes, size: int) -> bytes:
    """`method` is `4` for LZ4, `F` for FastLZ, and otherwise zlib or gzip."""
    if size > MAX_HISTORY_BYTES:
        raise ValueError(f"it has a section of {size} bytes")
    try:
        if method == "4":
            result: bytes = lz4.block.decompress(data, size)
        elif method == "F":
            result = _fastlz(data, size)
        else:
            result = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data, size + 1)
    except (zlib.error, lz4.block.LZ4BlockError):
        result = b""
    if len(result) != size:
        raise ValueError("a compressed section is damaged")
    return result


def single_bits(chain: bytes) -> tuple[Numbers, Bytes]:
    codes = all_unsigned(chain)
    low = codes.astype(np.uint8) & 15
    return codes >> (2 << (low & 1)), _BIT_VALUES.take(low)[:, None]


def texts(chain: bytes) -> tuple[Numbers, NDArray[Any]]:
    cursor, steps, values = Cursor(chain), [], []
    while cursor.has_more():
        steps.append(cursor.unsigned() >> 1)
        values.append(cursor.take(cursor.unsigned()))
    return np.array(steps, np.int64), np.array(values, object)


def vector_starts(chain: bytes, position: int, width: int) -> tuple[Numbers, int]:
    """Where some changes from `position` on start, and where the next one does.

    A change is a number, then packed bits if that is even, or else a letter for each bit.
    """
    sizes = (-(-width // 8), width)
    raw = np.frombuffer(chain, np.uint8)
    # Mostly, one change is as long as the next.
    head = 1 + (chain[position] > 127)
    stride = head + sizes[chain[position] & 1]
    count = min((len(chain) - position) // stride, _RECORDS_PER_PASS)
    rows = raw[position : position + count * stride].reshape(count, stride)
    is_alike = (rows[:, 0] & 129 == chain[position] & 129) & (rows[:, head - 1] < 128)
    if (alike := count if is_alike.all() else int(is_alike.argmin())) > 256:
        return position + stride * np.arange(alike), position + stride * alike
    starts = []
    end = min(len(chain), position + 4096 * stride)
    while position < end:
        starts.append(position)
        size = sizes[chain[position] & 1]
        while chain[position] > 127:
            position += 1
        position += 1 + size
    return np.array(starts, np.int64), position


def vectors(chain: bytes, starts: Numbers, width: int, *, is_real: bool) -> tuple[Numbers, Bytes]:
    """Rows of std_ulogic positions, or for a real its eight bytes."""
    raw = np.frombuffer(chain, np.uint8)
    codes, payloads = starting_at(raw, starts)
    is_spelt = (codes & 1).astype(bool)
    size = -(-width // 8)
    packed = _rows_at(raw, payloads, size)
    rows = np.ascontiguousarray(np.unpackbits(packed).reshape(len(starts), -1)[:, :width])
    rows += ord("0") if is_real else ZERO
    if is_spelt.any():
        letters = _rows_at(raw, payloads[is_spelt], width)
        rows[is_spelt] = letters if is_real else logic_positions(letters)
    return codes >> 1, rows


def _rows_at(raw: Bytes, starts: Numbers, size: int) -> Bytes:
    rows: NDArray[np.void] = sliding_window_view(raw, size).view(f"V{size}")[starts, 0]
    return rows.view(np.uint8).reshape(-1, size)


def _fastlz(data: bytes, size: int) -> bytes:
    """Runs of literal bytes and copies of earlier ones; the first byte tells the level."""
    is_level_2 = data[0] >> 5 == 1
    result = bytearray()
    cursor = Cursor(bytes([data[0] & 31]) + data[1:])
    while cursor.has_more() and len(result) <= size:
        control = cursor.byte()
        if control < 32:
            result += cursor.take(control + 1)
            continue
        length = (control >> 5) + 2
        if length == 9:
            length += (more := cursor.byte())
            while is_level_2 and more == 255:
                length += (more := cursor.byte())
        distance = ((control & 31) << 8 | cursor.byte()) + 1
        if is_level_2 and distance == 8192:
            distance += int.from_bytes(cursor.take(2))
        if distance > len(result):
            return b""
        source = result[len(result) - distance : len(result) - distance + length]
        result += (source * -(-length // len(source)))[:length]
    return bytes(result)
