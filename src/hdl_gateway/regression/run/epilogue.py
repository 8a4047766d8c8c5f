"""What the run script does after its tests, as in `post_run`, is done only if they run."""

from collections.abc import Set

from hdl_gateway.regression.project.freshness import Freshness
from hdl_gateway.regression.project.model import Model
from hdl_gateway.regression.report.results import (
    TestInputs,
)
from hdl_gateway.regression.run.store import Store


def epilogue_holds(store: Store, model: Model, freshness: Freshness) -> bool:
    ending = store.ending()
    return freshness.are_unchanged(ending) if ending else not model.has_post_run


def note_epilogue(
    store: Store, model: Model, ran: Set[str], seen: TestInputs | None, *, has_failed: bool
) -> list[TestInputs]:
    """Returns the inputs that it adds to the report's. Only a run of all tests can show that it
    is well again, or satisfy a `post_run`."""
    stored = store.ending()
    if not ran:
        return [stored] if stored else []
    ending = seen or (None if model.has_post_run else TestInputs(doubt=""))
    is_whole = model.by_name.keys() <= ran
    is_by_part = stored == TestInputs(doubt="") or not (
        model.has_post_run or (stored and stored.doubt)
    )
    if has_failed or not ending:
        store.save_ending(TestInputs(doubt="the run script did not end well"))
    elif is_whole or is_by_part or ending.doubt:
        store.save_ending(ending)
    return [ending] if ending else []
