"""QEMU's Raspberry Pi 3B, running Debian and systemd from memory, with a shell and no network."""

import re
import shutil
import socket
import subprocess
from pathlib import Path

from chip import SET, TRACE_EVENT, Chip
from tools import DEB, GUEST, eventually, host_program

GPIO_REGISTERS = 0x3F200000
# Each costs seconds under emulation.
NEEDLESS_UNITS = [
    *("getty.target", "ldconfig.service", "modprobe@.service", "kmod-static-nodes.service"),
    *("dev-hugepages.mount", "dev-mqueue.mount", "sys-kernel-debug.mount", "sys-kernel-tracing.mount"),
    *(f"systemd-{name}.service" for name in ("journal-catalog-update", "modules-load", "random-seed")),
    *(f"systemd-{name}.service" for name in ("remount-fs", "sysctl", "udev-trigger", "update-utmp")),
]
KERNEL_ARGUMENTS = [
    "console=ttyAMA0 loglevel=1 panic=-1 cryptomgr.notests",
    "rdinit=/lib/systemd/systemd systemd.unit=shell.service systemd.show_status=0",
]


class Pi:
    def __init__(self, folder: Path, persist_gpio_outputs: bool) -> None:
        self._console, trace = folder / "console", folder / "trace"
        self._probe = folder / "probe"
        arguments = [*KERNEL_ARGUMENTS, f"pinctrl_bcm2835.persist_gpio_outputs={persist_gpio_outputs:d}"]
        command = [
            *host_program("qemu-system-aarch64"),
            *("-machine", "raspi3b", "-nic", "none", "-display", "none", "-monitor", "none", "-no-reboot"),
            *("-kernel", f"{GUEST}/kernel", "-dtb", f"{GUEST}/board.dtb", "-initrd", str(make_image(folder))),
            *("-append", " ".join(arguments), "-serial", "stdio", "-trace", TRACE_EVENT, "-D", str(trace)),
            *("-accel", "tcg", "-qtest", f"unix:{self._probe},server=on,wait=off", "-qtest-log", "none"),
        ]
        with self._console.open("wb") as console:
            self._qemu = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=console, bufsize=0)
        self._read_up_to = 0
        self.chip = Chip(trace)

    def run(self, command: str) -> str:
        """Returns what it printed, and fails if it does."""
        self.send(f'({command}) </dev/null 2>&1; echo "<exit $?>"')
        printed, code = self.expect(r"(?s)^(.*?)<exit (\d+)>\n").groups()
        assert code == "0", f"`{command}` exited with {code}:\n{printed}"
        return printed.strip()

    def send(self, line: str) -> None:
        assert self._qemu.stdin
        self._qemu.stdin.write(f"{line}\n".encode())

    def expect(self, pattern: str) -> re.Match[str]:
        def unread() -> str:
            return self._console.read_text(errors="replace")[self._read_up_to :]

        try:
            eventually(lambda: re.search(pattern, unread()) or self._qemu.poll() is not None, pattern)
        finally:
            found = re.search(pattern, unread())
            assert found, f"the console never showed {pattern}, only:\n{unread()}"
        self._read_up_to += found.end()
        return found

    def hold_high(self, line: int) -> None:
        """QEMU's inputs read low until this is written. It has no pulls, and raises no edge."""
        with socket.socket(socket.AF_UNIX) as probe:
            probe.connect(str(self._probe))
            probe.sendall(f"writel {GPIO_REGISTERS + SET:#x} {1 << line:#x}\n".encode())
            assert probe.recv(16) == b"OK\n"

    def unplug(self) -> None:
        with self._qemu:
            self._qemu.kill()


def make_image(folder: Path) -> Path:
    """The kernel unpacks one archive over the other."""
    files = shutil.copytree(Path(__file__).with_name("guest"), folder / "files")
    shutil.copy(DEB, files / "root/headgate.deb")
    for unit in NEEDLESS_UNITS:
        (files / "etc/systemd/system" / unit).symlink_to("/dev/null")
    names = "\n".join(str(path.relative_to(files)) for path in sorted(files.rglob("*")))
    image = folder / "image"
    shutil.copy(GUEST / "root.cpio", image)
    with image.open("ab") as end:
        cpio = [*host_program("cpio"), "--quiet", "--create", "--format=newc", "--owner=0:0"]
        subprocess.run(cpio, input=names.encode(), stdout=end, cwd=files, check=True)
    return image
