"""Certificates for a test's own servers."""

import subprocess
from pathlib import Path

from .local import LOOPBACK


def issue(folder: Path, name: str, authority: str | None = None) -> None:
    """Writes NAME.pem and NAME.key."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2"
    command += f" -subj /CN={name} -out {name}.pem -keyout {name}.key"
    if authority:
        command += f" -CA {authority}.pem -CAkey {authority}.key"
        command += f" -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:{LOOPBACK}"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
