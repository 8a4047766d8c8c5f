"""How a run of the script can fail, other than in compiling."""

from hdl_gateway.core.errors import SetupError, UserScriptError, excerpt
from hdl_gateway.regression.project.paths import ProjectPaths


class ScriptError(UserScriptError):
    """The run script ended badly."""

    # The one that ended it, if any did.
    signal: int | None = None


class NotRerunError(SetupError):
    """A rerun was not made, as it could have changed the user's files."""


def script_error(paths: ProjectPaths, what: str, output: str) -> ScriptError:
    last = excerpt(output.rpartition("\n")[2], 500)
    message = f"{paths.workspace.relative(paths.script)} {what}" + (f": {last}" if last else ".")
    if paths.script.parent != paths.folder:
        message += (
            f"\nIt ran in {paths.folder}; if it expects to run in its own folder, set "
            "VUNIT_MCP_PROJECT_DIR."
        )
    return ScriptError(message, output=output)
