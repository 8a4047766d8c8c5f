"""Matching a pattern against the fields and elements inside signals, without listing them all."""

from collections.abc import Iterator

from hdl_gateway.hdl.paths import Index, SignalPath, Step
from hdl_gateway.hdl.types import Array, Record, ValueType, is_string

# The places in a pattern that the text so far can have reached, as a set of bits.
_State = int


class PartMatcher:
    """Walks a pattern of `*` and `?` along paths. Equal types in equal states are walked once."""

    def __init__(self, glob: str) -> None:
        self._glob = glob
        self._stars = sum(1 << place for place, each in enumerate(glob) if each == "*")
        # A search for 3 is not after every mem(3), so only brackets lead into a plain array.
        self._wants_elements = "(" in glob
        self._tells_numbers_apart = any(each in "?-0123456789" for each in glob)
        self._letters: dict[tuple[_State, str], _State] = {}
        self._steps: dict[tuple[_State, Step], _State] = {}
        self._paths: dict[SignalPath, _State] = {(): self._closed(1)}
        # By the type's id, since hashing a large type costs as much as walking it.
        self._counts: dict[tuple[int, _State], int] = {}
        self._has_parts: dict[int, bool] = {}

    def count(self, path: SignalPath, kind: ValueType) -> int:
        """The outermost parts that match, of a signal that does not match as a whole."""
        return self._count(kind, self._state_of(path)) if self._is_entered(kind) else 0

    def parts(self, path: SignalPath, kind: ValueType) -> Iterator[SignalPath]:
        """The steps from the signal to each of those."""
        return self._walk(kind, self._state_of(path))

    def _count(self, kind: ValueType, state: _State) -> int:
        if not state or not self._is_entered(kind):
            return 0
        if (count := self._counts.get((id(kind), state))) is None:
            if isinstance(kind, Array) and not (self._tells_numbers_apart or kind.index_literals):
                count = len(kind.indices) * self._worth(kind.element, self._after(state, "(0)"))
            else:
                count = sum(self._worth(*each[1:]) for each in self._children(kind, state))
            self._counts[id(kind), state] = count
        return count

    def _worth(self, kind: ValueType, state: _State) -> int:
        return 1 if state >> len(self._glob) else self._count(kind, state)

    def _walk(self, kind: ValueType, state: _State) -> Iterator[SignalPath]:
        for step, part, after in self._children(kind, state):
            if after >> len(self._glob):
                yield (step,)
            elif self._count(part, after):
                yield from ((step, *rest) for rest in self._walk(part, after))

    def _children(self, kind: ValueType, state: _State) -> Iterator[tuple[Step, ValueType, _State]]:
        if isinstance(kind, Record):
            for name, field in kind.fields:
                yield name, field, self._after_step(state, name)
        elif isinstance(kind, Array):
            for number in kind.indices:
                step = Index(kind.index_literals[number] if kind.index_literals else number)
                yield step, kind.element, self._after(state, str(step))

    def _is_entered(self, kind: ValueType) -> bool:
        if not isinstance(kind, Array):
            return isinstance(kind, Record)
        if (found := self._has_parts.get(id(kind))) is None:
            is_wanted = self._wants_elements and not kind.logic_values and not is_string(kind)
            found = self._has_parts[id(kind)] = is_wanted or self._is_entered(kind.element)
        return found

    def _state_of(self, path: SignalPath) -> _State:
        if (state := self._paths.get(path)) is None:
            state = self._paths[path] = self._after_step(self._state_of(path[:-1]), path[-1])
        return state

    def _after_step(self, state: _State, step: Step) -> _State:
        if (after := self._steps.get((state, step))) is None:
            text = f".{step}" if isinstance(step, str) else str(step)
            after = self._steps[state, step] = self._after(state, text)
        return after

    def _after(self, state: _State, text: str) -> _State:
        for letter in text.lower():
            if (after := self._letters.get((state, letter))) is None:
                fits = sum(1 << n for n, each in enumerate(self._glob) if each in (letter, "?"))
                moved = (state & fits) << 1 | state & self._stars
                after = self._letters[state, letter] = self._closed(moved)
            state = after
        return state

    def _closed(self, state: _State) -> _State:
        """A star may stand for nothing."""
        while (wider := state | (state & self._stars) << 1) != state:
            state = wider
        return state
