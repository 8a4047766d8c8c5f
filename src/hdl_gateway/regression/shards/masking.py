"""Digests of a text that the run script makes, without the parts that change with each call."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile

from hdl_gateway.regression.worker.fingerprints import digest

# Nothing of it can be compared.
VARIES = ""
# A number, date or time, a word, or a sign.
_PART = re.compile(r"-?\d+(?:[-:.T]\d+)*\b|\w+|\S")
# Two draws of this length are hardly ever equal.
_LONG = 6


def masked_digest(texts: Sequence[str]) -> str:
    """Of one text from each call. Before a colon stands what kind of mask was needed."""
    if len(set(texts)) == 1:
        return digest(texts[0])
    calls = [_PART.findall(text) for text in texts]
    mask, kept = _aligned(calls) if len(set(map(len, calls))) == 1 else _ends(calls)
    return f"{mask}:{digest(repr(kept))}"


def disagree(digests: Iterable[str | None]) -> bool:
    """A part may be equal in one shard's calls by chance, so only like masks are compared."""
    by_mask = defaultdict(set)
    for each in digests:
        if each != VARIES:
            by_mask[(each or "").rpartition(":")[0]].add(each)
    is_absent = None in by_mask.get("", ())
    return (is_absent and len(by_mask) > 1) or any(len(each) > 1 for each in by_mask.values())


def _aligned(calls: list[list[str]]) -> tuple[str, list[str]]:
    """Short draws are often equal by chance, so one of them hides all values under its label."""
    columns = [set(column) for column in zip(*calls, strict=True)]
    drawn = Counter(part for column in columns if len(column) > 1 for part in column)
    label, rows = "", []
    for column in columns:
        is_value = _is_value(part := min(column), drawn)
        if not is_value and _is_word(part):
            label = part
        rows.append((label, is_value, column))
    varying = [(label, column) for label, _, column in rows if len(column) > 1]
    hidden = {
        label
        for label, column in varying
        if any(len(part) < _LONG or drawn[part] > 1 for part in column)
    }
    kept = [
        "" if len(column) > 1 or (is_value and label in hidden) else min(column)
        for label, is_value, column in rows
    ]
    return f"{len({label for label, _ in varying})}/{len(hidden)}", kept


def _ends(calls: list[list[str]]) -> tuple[str, list[str]]:
    """Of texts of unlike lengths: all up to the label before the change, and from the next on."""
    head = _common_start(calls)
    tail = _common_start([call[len(head) :][::-1] for call in calls])
    drawn = Counter(part for call in calls for part in call[len(head) : len(call) - len(tail)])
    for end in (head, tail):
        while end and (_is_value(end[-1], drawn) or not _is_word(end[-1])):
            end.pop()
    return "ends", [*head, "", *tail]


def _common_start(calls: list[list[str]]) -> list[str]:
    columns = zip(*calls, strict=False)
    return [each[0] for each in takewhile(lambda column: len(set(column)) == 1, columns)]


def _is_value(part: str, drawn: Counter[str]) -> bool:
    return part in drawn or any(map(str.isdigit, part))


def _is_word(part: str) -> bool:
    return any(map(str.isalpha, part))
