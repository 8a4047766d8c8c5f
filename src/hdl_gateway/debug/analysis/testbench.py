"""The statements that bear on one test's failure."""

from collections.abc import Iterator
from functools import cached_property

from hdl_gateway.debug.questions import FailedTest
from hdl_gateway.design import dataflow
from hdl_gateway.design.lookup import find_process
from hdl_gateway.design.model import Design, Scope, Statement, Subprogram

Placed = tuple[Scope, Statement]


class Testbench:
    def __init__(self, design: Design, test: FailedTest) -> None:
        self._design, self._test = design, test
        self._named_scope, self._named_process = find_process(design, test.process or "")

    @cached_property
    def scope(self) -> Scope:
        """Where it failed. A check of VUnit's does not tell, so that is the first with its line."""
        candidates = (self._named_scope, *self._design.scopes)
        return next((each for each in candidates if self._failing_in(each)), self._named_scope)

    @cached_property
    def failing(self) -> list[Statement]:
        """The statement on the failure's line, and the calls of a subprogram that holds it."""
        return self._failing_in(self.scope)

    @cached_property
    def failing_process(self) -> list[Statement]:
        processes = {each.process for each in self.failing if not each.process.is_implicit}
        return [
            each
            for each in self.scope.body.statements
            if (each.process in processes or each.process is self._named_process)
            and self._may_run(self.scope, each)
        ]

    @cached_property
    def own_statements(self) -> list[Placed]:
        """Of the top level's architecture, but not those of other tests."""
        scopes = [each for each in self._design.scopes if each.instance is self._design.top]
        return [(s, each) for s in scopes for each in s.body.statements if self._may_run(s, each)]

    @cached_property
    def instances(self) -> list[Scope]:
        """Those of the top level's architecture."""
        return list(_instances_in(self._design.top))

    def is_testers(self, statement: Statement) -> bool:
        """Whether it is in the process that holds the tests."""
        return statement.process in self._testers

    @cached_property
    def _testers(self) -> set[object]:
        return {each.process for _, each in self.own_statements if each.calls("test_runner_setup")}

    def _failing_in(self, scope: Scope) -> list[Statement]:
        if not (place := self._test.statement):
            return []

        def is_at(where: Statement | Subprogram) -> bool:
            return where.file == place.file and place.line in where.lines

        return [
            each
            for each in scope.body.statements
            if (is_at(each) or any(map(is_at, each.callees)))
            and each.kind != "parameter"
            and self._may_run(scope, each)
        ]

    def _may_run(self, scope: Scope, statement: Statement, depth: int = 8) -> bool:
        """Not if it stands under, or is called only under, the `run` of another test."""
        own = self._test.location
        for condition, must_hold in dataflow.conditions(scope, statement):
            if must_hold and condition.calls("run") and condition.file == own.file:
                return own.line in condition.lines
        callers = [scope.body.statements[number] for number in statement.callers or ()]
        return not (callers and depth) or any(self._may_run(scope, c, depth - 1) for c in callers)


def _instances_in(scope: Scope) -> Iterator[Scope]:
    for child in scope.children:
        yield from [child] if child.unit else _instances_in(child)
