"""Telling a crash that recording has caused from one that the test has by itself."""

from hdl_gateway.regression.report.results import (
    TestResult,
)


def has_crashed(result: TestResult) -> bool:
    return result.failure is not None and result.failure.may_be_a_crash


def blame(recorded: TestResult, plain: TestResult) -> str | None:
    if not recorded.failure or not has_crashed(recorded) or has_crashed(plain):
        return None
    return (
        "Recording made the simulator crash, so this verdict is from a run without it. Another "
        f"waveform_format may work. {recorded.failure.message}"
    )
