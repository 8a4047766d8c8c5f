import ast
import re
import subprocess
import sys

from hdl_gateway.core.workspace import Workspace
from hdl_gateway.server.app import Gateway


def test_every_tool_and_argument_that_the_skill_names_exists(tmp_path):
    command = [sys.executable, "-m", "hdl_gateway", "skill"]
    skill = subprocess.run(command, capture_output=True, check=True).stdout.decode()
    assert re.match(r"---\nname: hdl-gateway\ndescription: .{20,1024}\n---\n", skill)
    gateway = Gateway(Workspace(tmp_path))
    names = re.findall(r"\b(?:vcc|vunit|wave|synth|job)_\w+", skill + gateway.instructions)
    assert set(names) <= gateway.tools.keys()
    calls = [ast.parse(text, mode="eval").body for text in re.findall(r"`(\w+\(.*?\))`", skill)]
    assert len(calls) > 25
    for call in calls:
        arguments = {each.arg: ast.literal_eval(each.value) for each in call.keywords}
        gateway.tool(call.func.id).validate(arguments)
