"""Drawing a timing diagram. The work follows the picture's width, not the number of changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from hdl_gateway.hdl.logic import Radix
from hdl_gateway.hdl.time import UNITS
from hdl_gateway.hdl.values.formatting import format_value
from hdl_gateway.waves.conditions.edges import is_bit, levels
from hdl_gateway.waves.history import History, logic_values
from hdl_gateway.waves.timebase import FEMTOSECONDS, Timebase

WAVE_WIDTH = 1100
ROW_HEIGHT = 32

INK, FAINT, GRID, STRIPE = "#1f2933", "#616e7c", "#dde2e7", "#f6f8fa"
KNOWN, KNOWN_FILL, BUSY_FILL = "#0b6b3a", "#e3f4ea", "#7fb898"
UNKNOWN, UNKNOWN_FILL, BUSY_UNKNOWN_FILL = "#d11a1a", "#fcdcdc", "#ee8080"
MARKER = "#1d4ed8"

_AXIS_UNITS = ("sec", "ms", "us", "ns", "ps", "fs")
_MARGIN = 12
_MAX_LABEL_WIDTH = 340
_WAVE_HEIGHT = 20
_LINE_HEIGHT = 17
_MAX_LABELLED_SCALARS = 2048


@dataclass(frozen=True)
class _Stretch:
    """Some columns of pixels that show one row of a history, or too many changes to tell apart."""

    left: int
    right: int
    # None if it is busy.
    row: int | None
    is_unknown: bool


def load_file_formats() -> None:
    """What Pillow would otherwise import when the first picture is saved."""
    Image.preinit()


def draw_diagram(
    traces: Sequence[tuple[str, History]],
    start: int,
    end: int,
    markers: Sequence[int],
    radix: Radix | None,
    timebase: Timebase = FEMTOSECONDS,
) -> Image.Image:
    return _Diagram(traces, start, end, markers, radix, timebase).image


def _shared_scope(names: Sequence[str]) -> str:
    scope = names[0].rpartition(".")[0]
    while scope and not all(name.startswith(f"{scope}.") for name in names):
        scope = scope.rpartition(".")[0]
    return scope


class _Diagram:
    def __init__(
        self,
        traces: Sequence[tuple[str, History]],
        start: int,
        end: int,
        markers: Sequence[int],
        radix: Radix | None,
        timebase: Timebase,
    ) -> None:
        self._start, self._end, self._radix, self._timebase = start, end, radix, timebase
        self._font = ImageFont.load_default(14)
        self._labels: list[tuple[tuple[int, int], str, str, str]] = []
        names = [name for name, _ in traces]
        scope = _shared_scope(names)
        labels = [name.removeprefix(f"{scope}.") for name in names]
        widest = max(self._font.getlength(text) for text in [*labels, scope])
        self._left = int(min(widest, _MAX_LABEL_WIDTH)) + 3 * _MARGIN
        self._top = _MARGIN + _LINE_HEIGHT + 4
        self._bottom = self._top + ROW_HEIGHT * len(traces)
        flags = self._place_flags(markers)
        lines = max((line + 1 for _, _, line in flags), default=0)
        size = (
            self._left + WAVE_WIDTH + 3 * _MARGIN,
            self._bottom + lines * _LINE_HEIGHT + _MARGIN,
        )
        self.image = Image.new("RGB", size, "white")
        self._pen = ImageDraw.Draw(self.image)

        for number in range(0, len(traces), 2):
            top = self._top + number * ROW_HEIGHT
            self._pen.rectangle((0, top, size[0], top + ROW_HEIGHT - 1), STRIPE)
        self._draw_axis()
        self._write(_MARGIN, self._top - 12, self._tail(scope), FAINT, "lm")
        for number, (label, (_, history)) in enumerate(zip(labels, traces, strict=True)):
            middle = self._top + number * ROW_HEIGHT + ROW_HEIGHT // 2
            self._write(_MARGIN, middle, self._tail(label), INK, "lm")
            (self._draw_bit if is_bit(history) else self._draw_bus)(history, middle)
        for time, left, line in flags:
            x, y = self._x(time), self._bottom + line * _LINE_HEIGHT + 3
            for dash in range(self._top, y, 7):
                self._pen.line((x, dash, x, min(dash + 3, y)), MARKER)
            self._write(left, y + 1, self._timebase.text(time), MARKER, "lt")
        # Last, and on a patch of their own, so that no marker hides a sign or a point.
        for place, text, colour, ground in self._labels:
            self._pen.rectangle(self._pen.textbbox(place, text, self._font, "mm"), ground)
            self._write(*place, text, colour, "mm")

    def _x(self, time: int) -> int:
        return self._left + (time - self._start) * WAVE_WIDTH // (self._end - self._start)

    def _write(self, x: float, y: float, text: str, colour: str, anchor: str) -> None:
        self._pen.text((x, y), text, colour, self._font, anchor)

    def _tail(self, label: str) -> str:
        """The end of a long name tells more than its beginning."""
        shown, label = label[-100:], label[-100:]
        while self._font.getlength(shown) > _MAX_LABEL_WIDTH:
            label = label[1:]
            shown = "…" + label
        return shown

    def _place_flags(self, markers: Sequence[int]) -> list[tuple[int, float, int]]:
        """Each marker's time, and where its text starts: across, and on which line."""
        flags = []
        taken: dict[int, float] = {}
        for time in sorted(set(markers)):
            width = self._font.getlength(self._timebase.text(time))
            left = min(self._x(time) - width / 2, self._left + WAVE_WIDTH + 2 * _MARGIN - width)
            line = next(line for line in count() if taken.get(line, -np.inf) < left)
            taken[line] = left + width + _MARGIN
            flags.append((time, left, line))
        return flags

    def _draw_axis(self) -> None:
        start, end = map(self._timebase.time, (self._start, self._end))
        for step in (digit * 10**power for power in count() for digit in (1, 2, 5)):
            unit = next(name for name in _AXIS_UNITS if step % UNITS[name] == 0)
            room = self._font.getlength(f"{end // UNITS[unit]} {unit}") + 3 * _MARGIN
            if step * WAVE_WIDTH >= max(room, 70) * (end - start):
                break
        for time in range(-(-start // step) * step, end + 1, step):
            x = self._left + (time - start) * WAVE_WIDTH // (end - start)
            text = f"{time // UNITS[unit]} {unit}"
            self._pen.line((x, self._top - 3, x, self._bottom), GRID)
            half = self._font.getlength(text) / 2
            centre = min(max(x, self._left - _MARGIN + half), self.image.width - half - 2)
            self._write(centre, self._top - 12, text, FAINT, "mm")

    def _stretches(self, history: History) -> Iterator[_Stretch]:
        length = self._end - self._start
        borders = np.array(
            [self._start - (-x * length // WAVE_WIDTH) for x in range(WAVE_WIDTH + 1)]
        )
        # Column x holds the rows after `before[x]`, up to and including `before[x + 1]`.
        before = history.rows_at(np.maximum(borders - 1, self._start)).clip(0).tolist()
        unknown = history.unknown
        columns = [0, *(np.flatnonzero(np.diff(before[1:])) + 1).tolist(), WAVE_WIDTH]
        for left, right in pairwise(columns):
            first, row = before[left] + 1, before[left + 1]
            is_narrow = right - left < 3
            if row > first or (is_narrow and row == first):
                # A glitch narrower than a pixel must still show.
                width = right - left if is_narrow else 1
                yield _Stretch(left, left + width, None, bool(unknown[first : row + 1].any()))
                left += width
            if left < right:
                yield _Stretch(left, right, row, bool(unknown[row]))

    def _draw_busy(self, stretch: _Stretch, middle: int) -> None:
        left, right = self._left + stretch.left, self._left + stretch.right - 1
        top, bottom = middle - _WAVE_HEIGHT // 2, middle + _WAVE_HEIGHT // 2
        self._pen.rectangle((left, top, right, bottom), UNKNOWN if stretch.is_unknown else KNOWN)
        fill = BUSY_UNKNOWN_FILL if stretch.is_unknown else BUSY_FILL
        self._pen.rectangle((left, top + 1, right, bottom - 1), fill)

    def _draw_bit(self, history: History, middle: int) -> None:
        high = levels("", history)[0]
        top, bottom = middle - _WAVE_HEIGHT // 2, middle + _WAVE_HEIGHT // 2
        previous = None
        for stretch in self._stretches(history):
            left, right = self._left + stretch.left, self._left + stretch.right
            if stretch.row is None:
                self._draw_busy(stretch, middle)
                previous = None
                continue
            text = format_value(history.type, history.values[stretch.row].tolist())
            if stretch.is_unknown:
                self._pen.rectangle((left, top, right, bottom), UNKNOWN_FILL, UNKNOWN)
                self._label(text, left, right, middle, UNKNOWN, UNKNOWN_FILL)
                previous = None
                continue
            level = top if high[stretch.row] else bottom
            if level == top:
                self._pen.rectangle((left + 1, top, right, bottom), KNOWN_FILL)
            if previous is not None:
                self._pen.line((left, previous, left, level), KNOWN)
            self._pen.line((left, level, right, level), KNOWN, 2)
            if logic_values(history.type) and text in "LH":
                self._label(
                    text, left, right, middle, FAINT, KNOWN_FILL if level == top else "white"
                )
            previous = level

    def _draw_bus(self, history: History, middle: int) -> None:
        top, bottom = middle - _WAVE_HEIGHT // 2, middle + _WAVE_HEIGHT // 2
        for stretch in self._stretches(history):
            if stretch.row is None:
                self._draw_busy(stretch, middle)
                continue
            left, right = self._left + stretch.left, self._left + stretch.right
            slope = min(3, (right - left) // 2)
            outline = [
                *((left, middle), (left + slope, top), (right - slope, top)),
                *((right, middle), (right - slope, bottom), (left + slope, bottom)),
            ]
            line, fill = (UNKNOWN, UNKNOWN_FILL) if stretch.is_unknown else (KNOWN, "white")
            self._pen.polygon(outline, fill, line)
            if right - left > 12 and history.type.scalar_count <= _MAX_LABELLED_SCALARS:
                text = format_value(history.type, history.values[stretch.row].tolist(), self._radix)
                if stretch.is_unknown and logic_values(history.type) and len(set(text)) == 1:
                    text = text[0]
                self._label(text, left, right, middle, UNKNOWN if stretch.is_unknown else INK, fill)

    def _label(
        self, text: str, left: int, right: int, middle: int, colour: str, ground: str
    ) -> None:
        """A text that does not fit ends in dots, so that it is not taken for another value."""
        room = right - left - 5
        text = " ".join(text.split())
        shown = text if len(text) <= room // 3 else ""
        kept = min(len(text), room // 5)
        while not shown or self._font.getlength(shown) > room:
            if (kept := kept - 1) < 3:
                return
            shown = text[:kept] + "…"
        self._labels.append((((left + right + 1) // 2, middle), shown, colour, ground))
