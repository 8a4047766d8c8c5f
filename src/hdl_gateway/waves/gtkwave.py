"""A save file that opens GTKWave on some signals and a range of time."""

import math
import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from hdl_gateway.hdl.time import UNITS
from hdl_gateway.waves.files import FileSource
from hdl_gateway.waves.signals import Selection
from hdl_gateway.waves.source import Window

_MAX_TRACES_PER_SIGNAL = 64
_NAMED_MARKERS = 26
_HEXADECIMAL = "@22"
# At zoom z, a pixel is 2 ** -z / 200 units, by its frame of 200 pixels.
_FRAMES_SHOWN = 5


def save_view(
    path: Path,
    source: FileSource,
    signals: Sequence[Selection],
    window: Window,
    markers: Sequence[int],
) -> None:
    # GTKWave counts in the unit of the file's time scale, so in ps for one of 10 ps.
    unit = next(
        UNITS[each]
        for each in ("s", "ms", "us", "ns", "ps", "fs")
        if source.file.tick % UNITS[each] == 0
    )
    zoom = -math.log2(max((window.end - window.start) / unit / 200 / _FRAMES_SHOWN, 2**-8)) - 1
    times = [time // unit for time in markers[:_NAMED_MARKERS]]
    # The main marker comes before the named ones.
    places = [*(times[:1] or [-1]), *times, *[-1] * (_NAMED_MARKERS - len(times))]
    lines = [
        f'[dumpfile] "{os.path.relpath(source.identity.path, path.parent)}"',
        f"[timestart] {window.start // unit}",
        "[size] 1400 800",
        f"*{zoom:.6f} {' '.join(map(str, places))}",
        _HEXADECIMAL,
    ]
    for signal in signals:
        lines += islice(source.file.viewer_names(signal), _MAX_TRACES_PER_SIGNAL)
    path.write_text("".join(" ".join(line.splitlines()) + "\n" for line in lines), "utf-8")
