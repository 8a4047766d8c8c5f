import argparse
import asyncio

from hdl_gateway.cli.test import count
from hdl_gateway.regression.cluster.installed import require_dask


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Other users of this machine are refused. With --host, whoever reaches the scheduler from "
        "another machine can run any code on the workers, unless you use TLS."
    )
    roles = parser.add_subparsers(dest="role", metavar="ROLE", required=True)
    scheduler = roles.add_parser("scheduler", help="hand out batches of tests")
    scheduler.add_argument("--host", default="127.0.0.1", help="the address to bind")
    scheduler.add_argument("--port", type=int, default=8786, help="default: 8786")
    worker = roles.add_parser("worker", help="run them")
    worker.add_argument("scheduler", metavar="ADDR", help="such as tcp://head:8786")
    worker.add_argument(
        "-p", "--num-threads", type=count, default=1, metavar="N", help="tests at once; default: 1"
    )


def run(arguments: argparse.Namespace) -> int:
    require_dask()
    from hdl_gateway.regression.cluster import nodes

    def announce(address: str) -> None:
        print(f"The {arguments.role} listens at {address}", flush=True)

    if arguments.role == "scheduler":
        serving = nodes.serve_scheduler(arguments.host, arguments.port, announce)
    else:
        serving = nodes.serve_worker(arguments.scheduler, arguments.num_threads, announce)
    asyncio.run(serving)
    return 0
