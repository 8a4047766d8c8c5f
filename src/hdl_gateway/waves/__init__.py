"""Questions about signals over time, answered alike for files and live simulations.

`service` sends one of `questions` to a reader process (`pool`). There its query (`queries`) reads
the `history` of some `signals` from a `source`, and one of `answers` goes back. Only the readers
need numpy.
"""

__all__ = [
    "activity",
    "answers",
    "conditions",
    "formats",
    "history",
    "pictures",
    "pool",
    "questions",
    "service",
    "signals",
    "source",
    "timebase",
]
