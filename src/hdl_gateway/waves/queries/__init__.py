"""The work behind each question, in a reader process. `selecting` and `reading` serve several."""

__all__: list[str] = []
