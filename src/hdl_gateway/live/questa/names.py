"""Signal paths in the one spelling that real Visualizer is known to take: with dots."""

from hdl_gateway.core.errors import GatewayError, excerpt
from hdl_gateway.hdl.paths import format_path, parse_path


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text


def host_path(text: str) -> str:
    """Keeps the letter case, which matters in the Verilog parts of a design.

    >>> host_path("sim:/tb/DUT/data[7:0]")
    'tb.DUT.data(7 downto 0)'
    """
    steps = list(parse_path(text))
    lowered = text.lower()
    position = lowered.index("sim:") + 4 if lowered.lstrip().startswith("sim:") else 0
    for number, step in enumerate(steps):
        if isinstance(step, str) and text.isascii() and (at := lowered.find(step, position)) >= 0:
            position = at + len(step)
            steps[number] = text[at:position]
    path = format_path(tuple(steps))
    if path.startswith("-"):
        raise GatewayError(
            f"{excerpt(text)!r} is not a signal path: it would be read as an option."
        )
    return path


def single_path(text: str) -> str:
    if has_wildcard(text):
        raise GatewayError(
            f"{excerpt(text)!r} is a pattern. Name one signal; wave_signals lists them."
        )
    return host_path(text)
