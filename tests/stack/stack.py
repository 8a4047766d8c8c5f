"""A Compose stack with a project name and a port of its own, on the image that is built."""

import json
import os
import secrets
import socket
import subprocess
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

import docker

from hdl_gateway.server.client import over_http

REPOSITORY = Path(__file__).resolve().parents[2]


class Stack:
    def __init__(self, project, engine, settings):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.project = project
        self.engine = engine
        self.name = f"hdl-gateway-test-{secrets.token_hex(4)}"
        self.url = f"http://127.0.0.1:{port}/mcp"
        self.environment = {
            **os.environ,
            "COMPOSE_PROJECT_NAME": self.name,
            "HDL_GATEWAY_PORT": str(port),
            "HDL_GATEWAY_PROJECT": str(project),
            **settings,
        }

    def run(self, *command, check=True):
        result = subprocess.run(
            command,
            cwd=REPOSITORY,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=150,
        )
        assert not (check and result.returncode), result.stdout + result.stderr
        return result

    def compose(self, *words, check=True):
        return self.run("docker", "compose", *words, check=check)

    def container(self, service):
        """The `docker` SDK's object for the service's first container."""
        return self.engine.containers.get(self.compose("ps", "-aq", service).stdout.split()[0])

    @property
    def private_network(self):
        return self.engine.networks.get(f"{self.name}_private")

    @cached_property
    def token(self):
        command = ("hdl-gateway", "client-config", "--http", "generic")
        settings = json.loads(self.compose("exec", "-T", "gateway", *command).stdout)
        return settings["mcpServers"]["hdl-gateway"]["headers"]["Authorization"].split()[1]

    def client(self):
        return over_http(self.url, self.token)


@contextmanager
def running_stack(project, **settings):
    """`settings` are environment variables for Compose, such as COMPOSE_PROFILES."""
    with closing(docker.from_env()) as engine:
        stack = Stack(project, engine, settings)
        try:
            stack.run("scripts/up", "--no-build")
            yield stack
        finally:
            stack.compose("down", "--volumes", "--remove-orphans", "--timeout", "2")
