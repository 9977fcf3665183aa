"""What is asked of each of the four, and what the kernel knows of its process."""

import os
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from equipment import Equipment
from load import Read
from wire import WrongAnswer

LONGEST_START_S = 120


@dataclass(frozen=True)
class Commands:
    """Seconds from each request to its MQTT command. All but the first go by the quickest way in."""

    off_over_http: list[float]
    off: list[float]
    stop: list[float]
    on: list[float]


class Process:
    def __init__(self, command: Sequence[str | Path], folder: Path) -> None:
        self.log = folder / "log"
        with self.log.open("a") as log:
            environment = {"PATH": os.defpath, "HOME": str(folder)}
            self.child = subprocess.Popen(
                command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def close(self) -> None:
        self.child.terminate()
        self.child.wait(LONGEST_START_S)

    def wait_for(self, answer: Callable[[], object]) -> None:
        """Asks until the answer is true. A refusal costs the server nothing, so it is soon tried again."""
        deadline = time.monotonic() + LONGEST_START_S
        last: object = None
        while self.child.poll() is None and time.monotonic() < deadline:
            try:
                if answer():
                    return
            except (OSError, WrongAnswer) as error:
                last = error
            time.sleep(0.0005 if isinstance(last, ConnectionRefusedError) else 0.01)
        raise RuntimeError(f"no answer from {self.log.parent.name}: {last!r}\n{self.log.read_text()[-4000:]}")

    def _field(self, file: str, name: str) -> int:
        lines = Path(f"/proc/{self.child.pid}/{file}").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))

    def memory_mib(self) -> float:
        return self._field("status", "VmRSS") / 1024

    def bytes_written(self) -> int:
        return self._field("io", "write_bytes")

    def cpu_seconds(self) -> float:
        """By the clock that clock_getcpuclockid(3) names, since /proc counts in steps of 10 ms."""
        return time.clock_gettime(~self.child.pid << 3 | 2)


class Product(ABC):
    name: str
    # The first level of its equipment's topics. None if it has no equipment.
    topic: str | None = None

    def __init__(self, installed: Path, folder: Path) -> None:
        self.installed, self.folder = installed, folder
        folder.mkdir()

    def installed_mib(self) -> float:
        """Without a runtime or bytecode."""
        paths = [self.installed, *self.installed.rglob("*")]
        files = (path for path in paths if path.is_file() and not path.is_symlink() and path.suffix != ".pyc")
        return sum(file.stat().st_size for file in files) / 2**20

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def set_up(self) -> None: ...

    @abstractmethod
    def start(self) -> Process: ...

    @abstractmethod
    def answers(self) -> object:
        """The first thing that it can answer after a start."""

    def is_ready(self) -> object:
        return self.answers()

    def samples_kept(self) -> int | None:
        """Of the watched sensor. None if it keeps no history."""
        return None

    def read(self) -> Read | None:
        return None

    def commands(self, equipment: Equipment, count: int) -> Commands | None:
        return None


def python_package_version(environment: Path, name: str) -> str:
    return next(environment.glob(f"lib/*/site-packages/{name}-*.dist-info")).stem.removeprefix(f"{name}-")
