"""A stored run as a report, with what has changed since."""

from hdl_gateway.regression.project.paths import ProjectPaths
from hdl_gateway.regression.report.results import Report, TestResult
from hdl_gateway.regression.run.store import RunRecord, Store


def report_of(record: RunRecord, store: Store, paths: ProjectPaths) -> Report:
    report = record.report.model_copy()
    latest = store.results()
    own = {name: result for name, result in latest.items() if result.run_id == report.run_id}
    report.failed_earlier = [n for n, result in latest.items() if result.failure and n not in own]
    report.results = [
        own.get(name) or TestResult(name=name, status="skipped") for name in record.selected
    ]
    parts = list(filter(None, (record.inputs, record.test_inputs)))
    report.changed = list(dict.fromkeys(path for part in parts for path in part.edits(paths)))
    if doubt := next((part.doubt for part in parts if part.doubt), ""):
        report.unverified = f"Not all inputs can be checked: {doubt}."
    return report
