from contextlib import closing
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdl_gateway.core.errors import BadFileError, GatewayError
from hdl_gateway.hdl.time import NS
from hdl_gateway.waves.formats import varints
from hdl_gateway.waves.formats.ghw import reader as reader_module
from hdl_gateway.waves.formats.ghw.reader import GhwReader
from hdl_gateway.waves.signals import SignalIndex
from tests.waves.recordings import intervals, opened, record, values


@pytest.fixture(scope="module")
def oddities(tmp_path_factory):
    with opened(record("oddities", tmp_path_factory.mktemp("ghw") / "odd.ghw")) as source:
        yield source


@pytest.mark.parametrize(
    ("signal", "at_first", "later"),
    [
        ("grid", "((1, 2, 3), (4, 5, 6))", "((1, 2, 3), (4, -2147483647, 6))"),
        ("grid(1, 2)", "5", "-2147483647"),
        ("nothing", "", ""),
        ("flags(green)", "true", "true"),
        ("words", "(0xA, 0x5)", "(0xA, 0x5)"),
        ("beats(0)", "(payload => -1, last => 0)", "(payload => -1, last => 0)"),
        ("sample", "-8", "-8"),
        ("greeting", "Hello", "Wörld"),
        ("letter", "a", "È"),
        ("delay", "2 ns", "-1500 ps"),
        ("plain(2 downto 1)", "0x2", "0x1"),
        ("ratio", "-0.75", "1.5"),
        ("\\Odd Name\\", "0", "1"),
        ("paints(blue).shade", "blue", "blue"),
    ],
)
def test_awkward_types_read_as_declared(oddities, signal, at_first, later):
    assert values(oddities, "0", signal) + values(oddities, "10 ns", signal) == [at_first, later]


@pytest.mark.parametrize(
    "condition",
    [
        'greeting = "Hello"',
        "letter = 'a'",
        "delay > 0 ns",
        "ratio < 0.25 and ratio = -0.75",
        "ratio < plain(0)",
        'plain = "0101" and plain = words(1)',
        "not \\Odd Name\\",
    ],
)
def test_awkward_types_can_be_searched(oddities, condition):
    assert intervals(oddities, condition) == [(0, 10)]


def without_reals(tmp_path, cycles):
    """Such a recording is decoded in bulk."""
    (tmp_path / "signals").write_text("$ version 1.1\n/zoo/level\n/zoo/wide\n/zoo/packet\n")
    return record("zoo", tmp_path / "run.ghw", f"-gcycles={cycles}", "--read-wave-opt=signals")


@pytest.mark.parametrize("has_reals", [False, True])
def test_past_values_come_right_from_small_blocks_and_few_checkpoints(tmp_path, has_reals):
    path = (
        record("zoo", tmp_path / "a.ghw", "-gcycles=600")
        if has_reals
        else without_reals(tmp_path, 600)
    )
    with (
        patch.multiple(reader_module, BLOCK_BYTES=1024, MAX_CHECKPOINT_BYTES=4096),
        closing(GhwReader(path)) as reader,
    ):
        reader.refresh()
        level, wide = (SignalIndex(reader.signals).find(name).signal for name in ("level", "wide"))
        for edges in range(0, 601, 13):
            time = max(10 * edges - 5, 0) * NS
            assert reader.scalars_at(level.ids, time) == [5 - edges]
            later = reader.history(level.type, level.ids, time, time + 30 * NS)
            assert later.values[:, 0].tolist() == [5 - edges - n for n in range(4)][: 601 - edges]
        numbers, _ = reader.history(wide.type, wide.ids).packed
        assert numbers.tolist() == [2**99 + n for n in range(601)]
        assert len(reader._checkpoints) <= 5 < len(reader._blocks)


@pytest.mark.parametrize("step", [1, 701])
def test_a_growing_file_is_followed_and_each_byte_read_about_once(tmp_path, step):
    data = without_reals(tmp_path, 200).read_bytes()
    length = data.index(b"ESN\0") + 4
    path = tmp_path / "growing.ghw"
    path.write_bytes(data[:length])
    with (
        closing(GhwReader(path)) as reader,
        path.open("ab", buffering=0) as file,
        patch.object(reader._decoder, "decode", wraps=reader._decoder.decode) as decode,
    ):
        level, seen = SignalIndex(reader.signals).find("level").signal, []
        for offset in range(length, len(data), step):
            file.write(data[offset : offset + step])
            reader.refresh(lambda changes: seen.extend(changes.values[changes.ids == level.ids[0]]))
            edges = (reader.end_time // NS + 5) // 10
            assert reader.scalars_at(level.ids, reader.end_time) == [5 - edges]
        assert (reader.is_finished, reader.end_time) == (True, 2000 * NS)
        assert seen == [*range(4, -196, -1)]
        assert max(len(call.args[0]) for call in decode.call_args_list) < step + 64
        assert reader.history(level.type, level.ids).values[:, 0].tolist() == [*range(5, -196, -1)]


def test_a_file_cut_in_its_header_says_so(zoo, tmp_path):
    data = (zoo / "zoo.ghw").read_bytes()
    for length in range(9, data.index(b"ESN\0") + 4, 17):
        (tmp_path / "cut.ghw").write_bytes(data[:length])
        with pytest.raises(GatewayError, match="ends inside its header"):
            GhwReader(tmp_path / "cut.ghw")


def test_a_file_cut_in_its_first_cycle_never_gives_the_initial_values(zoo, tmp_path):
    data = (zoo / "zoo.ghw").read_bytes()
    with opened(zoo / "zoo.ghw") as source:
        truth = values(source, "0 ns", "*")
    refused, first = 0, data.index(b"ESN\0") + 4
    for length in range(first, first + 400, 3):
        (tmp_path / "cut.ghw").write_bytes(data[:length])
        with opened(tmp_path / "cut.ghw") as source:
            try:
                outcome = values(source, "0 ns", "*")
            except BadFileError as error:
                outcome, refused = str(error), refused + 1
        assert outcome == truth or "ends inside its first time step" in outcome
    assert refused
    assert outcome == truth


@given(st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1))
def test_numbers_decode_alike_in_bulk_and_one_by_one(numbers):
    data = bytearray()
    for number in numbers:
        while not -64 <= number < 64:
            data.append(number & 127 | 128)
            number >>= 7
        data.append(number & 127)
    raw, cursor = np.frombuffer(data, np.uint8), varints.Cursor(bytes(data))
    assert varints.ending_at(raw, np.flatnonzero(raw < 128), signed=True).tolist() == numbers
    assert [cursor.signed() for _ in numbers] == numbers
