"""Finding and running the real programs that some tests need."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

import pytest


def unavailable(what, install):
    """Skip the test, or fail it where every service is meant to be installed."""
    message = f"{what} is not installed. Run: {install}"
    if os.environ.get("REQUIRE_TEST_SERVICES") == "1":
        pytest.fail(message, pytrace=False)
    pytest.skip(message)


def program(name, package):
    """The path of a program that conda-forge's `package` provides."""
    install = f"micromamba create -p DIR -c conda-forge {package}, and put DIR/bin on PATH"
    return shutil.which(name) or unavailable(name, install)


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]


@contextmanager
def running(command, folder, ready, seconds=90):
    """Run a server in `folder`, with none of the user's environment, once `ready()` is true."""
    log = folder / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={"HOME": str(folder), "PATH": os.environ["PATH"]},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + seconds
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.2)
        yield process
    finally:
        process.kill()
        process.wait()
