"""A shard's results as users keep and move them. It needs no other file, and no checkout."""

import os
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from hdl_gateway.core.errors import BadFileError, LimitError
from hdl_gateway.core.storage import replace_file
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.regression.report.logs import read_end
from hdl_gateway.regression.report.results import Failure, Report, Status, TestResult
from hdl_gateway.regression.shards.setup import Setup
from hdl_gateway.regression.shards.split import MAX_SHARDS, Shard, Split

SHARD_FORMAT = 1
PATTERN = "hdl-gateway-shard-*.json"
MAX_FILE_BYTES = 2**30
_PART_OF_RUN = "The run script's post_run has judged each shard's tests, but never all together."
_LOG_BYTES = {"passed": 4_000, "failed": 64_000, "skipped": 4_000}


class ShardTest(BaseModel):
    name: str
    status: Status
    seconds: float = Field(0, ge=0, allow_inf_nan=False)
    seed: str | None = None
    # Its file is relative to the workspace.
    failure: Failure | None = None
    # The end of it.
    log: str = ""


class _Header(BaseModel):
    hdl_gateway_shard: int


class ShardFile(_Header):
    index: int = Field(ge=1, le=MAX_SHARDS)
    count: int = Field(ge=1, le=MAX_SHARDS)
    # Why it has no results.
    error: str | None = None
    # Of all shards together.
    all_tests: list[str] = []
    # A digest of each source's code, by `library/name`.
    sources: dict[str, str] = {}
    # Files that were written before there was this field lack it.
    setup: Setup | None = None
    started: float = Field(0, ge=0, allow_inf_nan=False)
    seconds: float = Field(0, ge=0, allow_inf_nan=False)
    results: list[ShardTest] = []
    unaffected: list[str] = []
    stopped: str | None = None
    script_error: str | None = None
    warnings: list[str] = []
    changed: list[str] = []

    @property
    def shard(self) -> Shard:
        return Shard(self.index, self.count)

    @classmethod
    def of_error(cls, shard: Shard, message: str, workspace: Workspace) -> Self:
        error = _portable(message, workspace)
        return cls(
            hdl_gateway_shard=SHARD_FORMAT, index=shard.index, count=shard.count, error=error
        )

    @classmethod
    def of_report(cls, split: Split, setup: Setup, report: Report, workspace: Workspace) -> Self:
        is_summed_up = split.ran.has_post_run and split.shard.count > 1
        return cls(
            hdl_gateway_shard=SHARD_FORMAT,
            index=split.shard.index,
            count=split.shard.count,
            all_tests=split.all_tests,
            sources=split.sources,
            setup=setup,
            started=report.started,
            seconds=report.seconds,
            results=[_test(result, workspace) for result in report.results],
            unaffected=report.unaffected,
            stopped=report.stopped,
            script_error=report.script_error and _portable(report.script_error, workspace),
            warnings=report.warnings + [_PART_OF_RUN] * is_summed_up,
            changed=[workspace.relative(path) for path in report.changed],
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise LimitError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB.")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        try:
            if (found := _Header.model_validate_json(text).hdl_gateway_shard) != SHARD_FORMAT:
                raise BadFileError(
                    f"{path} has format {found}, and this hdl-gateway reads format {SHARD_FORMAT}. "
                    "Merge with the version that ran the shards."
                )
            return cls.model_validate_json(text)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = f"{'.'.join(map(str, problem['loc']))} {problem['msg']}".strip()
            raise BadFileError(
                f"{path} is not a shard's result file, or is cut short ({cause}). "
                f"`hdl-gateway test --shard` writes them as {PATTERN}."
            ) from None

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, self.model_dump_json(indent=1, exclude_defaults=True))


def default_name(shard: Shard) -> str:
    return PATTERN.replace("*", f"{shard.index}-of-{shard.count}")


def _test(result: TestResult, workspace: Workspace) -> ShardTest:
    if failure := result.failure:
        file = failure.file
        if file and file.anchor == workspace.root.anchor:
            file = Path(os.path.relpath(file, workspace.root))
        message = _portable(failure.message, workspace)
        failure = failure.model_copy(update={"file": file, "message": message})
    log = read_end(result.log, _LOG_BYTES[result.status]) if result.log else ""
    return ShardTest(
        name=result.name,
        status=result.status,
        seconds=result.seconds,
        seed=result.seed,
        failure=failure,
        log=_portable(log, workspace),
    )


def _portable(text: str, workspace: Workspace) -> str:
    return text.replace(f"{workspace.root}{os.sep}", "")
