"""A real Dask cluster on loopback, and the command line as a user runs it."""

import os
import subprocess
import sys
from contextlib import contextmanager

from junitparser import JUnitXml

COMMAND = [sys.executable, "-P", "-m", "hdl_gateway"]


class Cluster:
    def __init__(self, env):
        self.env = {**os.environ, **env}
        self.nodes = []
        self.address = None

    def start(self, *words):
        node = subprocess.Popen(
            [*COMMAND, "cluster", *words],
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self.nodes.append(node)
        return node

    def add_workers(self, count, threads=1):
        workers = [self.start("worker", self.address, "-p", str(threads)) for _ in range(count)]
        for worker in workers:
            assert "listens at" in worker.stdout.readline()
        return workers


@contextmanager
def running_cluster(workers, threads=1, **env):
    cluster = Cluster(env)
    try:
        scheduler = cluster.start("scheduler", "--port", "0")
        cluster.address = scheduler.stdout.readline().split()[-1]
        cluster.add_workers(workers, threads)
        yield cluster
    finally:
        for node in reversed(cluster.nodes):
            node.terminate()
            node.communicate(timeout=60)


def verdicts_in(junit_file):
    """Each test case with how it ended, as a list so that one that is there twice shows."""
    return sorted(
        (f"{case.classname}.{case.name}", type(case.result[0]).__name__ if case.result else "Pass")
        for suite in JUnitXml.fromfile(str(junit_file))
        for case in suite
    )


def failures_of(reply):
    keys = ("name", "kind", "message", "time", "file", "line")
    return sorted([each.get(key) for key in keys] for each in reply["failures"])
