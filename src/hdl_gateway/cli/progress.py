"""A run's progress on the console."""

from collections.abc import Iterator
from contextlib import contextmanager

from hdl_gateway.core.jobs import OnProgress, Progress


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    from rich import progress as bars

    with bars.Progress(
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False),
        transient=True,
    ) as bar:
        task = bar.add_task("Reading the project", total=None)
        yield lambda now: bar.update(
            task, completed=now.done, total=now.total, description=now.message
        )


@contextmanager
def progress_lines() -> Iterator[OnProgress]:
    last: Progress | None = None

    def show(now: Progress) -> None:
        nonlocal last
        if now != last:
            tally = f"[{now.done:.0f}/{now.total:.0f}] " if now.done and now.total else ""
            print(tally + now.message, flush=True)
        last = now

    yield show
