"""A save file that opens GTKWave on some signals and a range of time."""

import math
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from hdl_gateway.hdl.time import UNITS
from hdl_gateway.hdl.types import Integer, signedness
from hdl_gateway.waves.pool.files import FileSource
from hdl_gateway.waves.signals import Selection
from hdl_gateway.waves.source import Window

_MAX_TRACES_PER_SIGNAL = 64
_NAMED_MARKERS = 26
_HEXADECIMAL, _SIGNED_DECIMAL = "@22", "@420"
# At zoom z, a frame of 200 pixels shows 2 ** -z units of time.
_FRAMES_SHOWN = 4.5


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
    # It adds the file's time offset itself.
    scale = window.timebase.unit
    zoom = -math.log2(max((window.end - window.start) * scale / unit / _FRAMES_SHOWN, 1))
    times = [time * scale // unit for time in markers[:_NAMED_MARKERS]]
    # The main marker comes before the named ones.
    places = [*(times[:1] or [-1]), *times, *[-1] * (_NAMED_MARKERS - len(times))]
    lines = [
        f'[dumpfile] "{source.identity.path}"',
        # By this, GTKWave finds the dump after the workspace has moved, as out of a container.
        f'[savefile] "{path}"',
        f"[timestart] {window.start * scale // unit}",
        "[size] 1400 800",
        f"*{zoom:.6f} {' '.join(map(str, places))}",
    ]
    for signal in signals:
        is_signed = isinstance(signal.type, Integer) or (signal.type and signedness(signal.type))
        lines.append(_SIGNED_DECIMAL if is_signed else _HEXADECIMAL)
        lines += islice(source.file.viewer_names(signal), _MAX_TRACES_PER_SIGNAL)
    path.write_text("".join(" ".join(line.splitlines()) + "\n" for line in lines), "utf-8")
