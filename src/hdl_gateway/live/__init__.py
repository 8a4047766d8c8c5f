"""Live simulators, reached over VCC: Questa Visualizer and the emulator alike.

`targets` names them, and a `simulator` says whose turn it is. `asking`, `running` (with `until`),
`signals` and `scan` do the tools' work and return `replies`. `catalogue` finds signals, `history`
reads their past, and `probe` checks what is assumed of a host.
"""

__all__ = [
    "asking",
    "link",
    "probe",
    "questa",
    "replies",
    "running",
    "scan",
    "settings",
    "signals",
    "simulator",
    "targets",
]
