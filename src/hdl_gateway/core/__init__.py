"""What every part needs, and nothing that knows VHDL."""

__all__ = [
    "bundled",
    "errors",
    "jobs",
    "peers",
    "program_log",
    "replies",
    "settings",
    "storage",
    "workspace",
]
