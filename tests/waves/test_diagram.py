import numpy as np
from PIL import ImageColor

from hdl_gateway.hdl.types import STD_LOGIC, Integer
from hdl_gateway.live.questa.values import history_from_text
from hdl_gateway.waves.history import History
from hdl_gateway.waves.pictures import diagram

END = 10**9


def shares(history, *colours, markers=()):
    """How far across the waves each column is that holds one of the colours."""
    pixels = np.array(diagram.draw_diagram([("s", history)], 0, END, markers, None))
    found = sum((pixels == ImageColor.getrgb(each)).all(axis=2).any(axis=0) for each in colours)
    left = pixels.shape[1] - diagram.WAVE_WIDTH - 36
    return (np.flatnonzero(found) - left) / diagram.WAVE_WIDTH


def test_only_the_unknown_stretch_is_red():
    history = history_from_text([(0, "0101"), (END // 4, "01U1"), (END // 2, "1111")])
    red = shares(history, diagram.UNKNOWN, diagram.UNKNOWN_FILL)
    assert (red.min(), red.max()) == (0.25, 549 / diagram.WAVE_WIDTH)


def test_one_unknown_femtosecond_shows_among_a_million_changes():
    times = np.arange(0, END, 1000)
    levels = 2 + np.arange(len(times)) % 2
    times[750_001], levels[750_001] = times[750_002] - 1, 1
    history = History.of(STD_LOGIC, times, levels)
    assert shares(history, diagram.UNKNOWN).tolist() == [0.75]
    assert len(shares(history, diagram.BUSY_FILL)) == diagram.WAVE_WIDTH - 1


def test_a_glitch_that_returns_to_its_value_shows():
    history = History.of(
        Integer("integer"), np.array([0, END // 2, END // 2 + 1]), np.array([7, 8, 7])
    )
    assert shares(history, diagram.BUSY_FILL).tolist() == [0.5]


def test_a_marker_stands_at_its_time():
    assert 0.1 in shares(history_from_text([(0, "0")]), diagram.MARKER, markers=[END // 10])
