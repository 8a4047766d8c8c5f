import os
import socket
import subprocess
import sys

import pytest

from hdl_gateway.core.peers import is_another_user

CLIENT = "import socket, sys; s = socket.create_connection(sys.argv[1:3]); s.recv(int(sys.argv[3]))"


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2"])
@pytest.mark.parametrize(("user", "is_other"), [(os.geteuid(), False), (65534, True)])
def test_the_peers_user_is_known(host, user, is_other):
    with socket.create_server((host, 0)) as server:
        command = [sys.executable, "-c", CLIENT, host, str(server.getsockname()[1]), "1"]
        with subprocess.Popen(command, user=user, cwd="/"), server.accept()[0] as connection:
            assert is_another_user(connection) == is_other


def test_a_peer_that_has_already_left_is_not_taken_for_root():
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = [sys.executable, "-c", CLIENT, "127.0.0.1", str(server.getsockname()[1]), "0"]
        subprocess.run(command, user=65534, cwd="/", check=True)
        with server.accept()[0] as connection:
            assert is_another_user(connection)
