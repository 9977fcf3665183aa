"""The data folder is a small tmpfs, which fills up or turns read-only. Mounting it needs root."""

import errno
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from rig.headgate import Headgate
from rig.local import wait_for
from rig.nursery import RUN, Nursery

pytestmark = pytest.mark.buses("modbus_tcp")


class Disk:
    def __init__(self, path: Path) -> None:
        self.path = path

    def fill(self) -> None:
        with pytest.raises(OSError) as full, (self.path / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(4096))
        assert full.value.errno == errno.ENOSPC

    def empty(self) -> None:
        (self.path / "filler").unlink()

    def remount(self, mode: str) -> None:
        subprocess.run(["mount", "-o", f"remount,{mode}", self.path], check=True)


@pytest.fixture(autouse=True)
def disk(folder: Path) -> Iterator[Disk]:
    path = folder / "data"
    path.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", path], check=False).returncode:
        pytest.skip("this user may not mount a tmpfs")
    yield Disk(path)
    subprocess.run(["umount", path], check=True)


def is_alarmed(headgate: Headgate) -> bool:
    return "not being saved" in str(headgate.json("status")["alarms"])


def assert_control_goes_on(nursery: Nursery) -> None:
    headgate = nursery.headgate
    nursery.water(RUN)
    nursery.assert_one_run(RUN)
    stopped = headgate.attempt("stop")
    assert stopped.returncode == 0 and "could not be saved" in stopped.stderr
    wait_for("the alarm", lambda: is_alarmed(headgate))


def assert_recovers(nursery: Nursery) -> None:
    headgate = nursery.headgate
    headgate.run("ack")
    wait_for("the alarm to clear", lambda: not is_alarmed(headgate))
    assert headgate.terminate() == 0
    headgate.start()
    assert headgate.json("status")["stop"] is not None
    assert len(nursery.endings("Valve A")) == 1


@pytest.mark.parametrize("is_killed", [False, True])
def test_the_daemon_starts_on_a_read_only_disk(nursery: Nursery, disk: Disk, is_killed: bool) -> None:
    (nursery.headgate.kill if is_killed else nursery.headgate.terminate)()
    disk.remount("ro")
    nursery.headgate.start()
    assert "another Headgate" in nursery.headgate.attempt("run", "--listen", "127.0.0.1:0").stderr
    nursery.headgate.run("backup", str(disk.path.parent / "saved"))
    assert_control_goes_on(nursery)
    disk.remount("rw")
    assert_recovers(nursery)


def test_the_daemon_starts_on_a_full_disk(nursery: Nursery, disk: Disk) -> None:
    nursery.headgate.terminate()
    disk.fill()
    nursery.headgate.start()
    assert_control_goes_on(nursery)
    disk.empty()
    assert_recovers(nursery)


def test_a_backup_to_a_full_disk_leaves_no_file(nursery: Nursery, disk: Disk) -> None:
    disk.fill()
    before = set(disk.path.iterdir())
    failed = nursery.headgate.attempt("backup", str(disk.path / "saved"))
    assert failed.returncode == 1 and "full" in failed.stderr
    assert set(disk.path.iterdir()) == before
