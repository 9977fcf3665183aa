"""Ports, child processes and waiting."""

import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

LOOPBACK = "127.0.0.1"
#: Seconds after which something that should be quick has failed.
PATIENCE = 30.0


@contextmanager
def reserved_port() -> Iterator[int]:
    """A port that the kernel gives to nobody else, even while its server restarts."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((LOOPBACK, 0))
        yield holder.getsockname()[1]


def wait_for(what: str, look: Callable[[], T | None]) -> T:
    """The first true value that `look` gives."""
    give_up = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < give_up, f"gave up waiting for {what}"
        time.sleep(0.02)
    return found


def wait_until_listening(process: subprocess.Popen[bytes], port: int) -> None:
    def is_listening() -> bool:
        assert process.poll() is None, f"{process.args!r} ended with {process.returncode}"
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, port)) == 0

    wait_for(f"port {port}", is_listening)


def kill(process: subprocess.Popen[bytes] | None) -> None:
    if process:
        process.kill()
        process.wait()
