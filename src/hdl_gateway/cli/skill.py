import argparse
import sys
from importlib.resources import files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "For Claude Code, save it as .claude/skills/hdl-gateway/SKILL.md."


def run(arguments: argparse.Namespace) -> int:
    sys.stdout.buffer.write((files("hdl_gateway") / "skill" / "SKILL.md").read_bytes())
    return 0
