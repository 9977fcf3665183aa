"""Pebble, Let's Encrypt's ACME server for tests."""

import json
import os
import ssl
import subprocess
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .local import LOOPBACK, PATIENCE, kill, reserved_port, wait_until_listening


@dataclass(frozen=True)
class Pebble:
    directory: str
    #: Trusts Pebble's own HTTPS and the certificates that it issues.
    authorities: Path


@contextmanager
def pebble(folder: Path, challenge_port: int, lifetime: int) -> Iterator[Pebble]:
    """It really validates, by TLS to `challenge_port`. Its certificates last `lifetime` seconds."""
    certificate, key, config = (folder / name for name in ("pebble.pem", "pebble.key", "pebble.json"))
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=pebble".split()
    extensions = ["-addext", f"subjectAltName=IP:{LOOPBACK}", "-addext", "basicConstraints=critical,CA:FALSE"]
    subprocess.run(
        [*request, *extensions, "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    with reserved_port() as port, reserved_port() as management:
        settings = {
            "listenAddress": f"{LOOPBACK}:{port}",
            "managementListenAddress": f"{LOOPBACK}:{management}",
            "certificate": str(certificate),
            "privateKey": str(key),
            "httpPort": challenge_port,
            "tlsPort": challenge_port,
            "certificateValidityPeriod": lifetime,
        }
        config.write_text(json.dumps({"pebble": settings}))
        prompt = {"PEBBLE_VA_NOSLEEP": "1", "PEBBLE_WFE_NONCEREJECT": "0", "PEBBLE_AUTHZREUSE": "0"}
        process = subprocess.Popen(["pebble", "-config", config], env={"PATH": os.environ["PATH"]} | prompt)
        try:
            wait_until_listening(process, port)
            wait_until_listening(process, management)
            https = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate))
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), https)
            with opener.open(f"https://{LOOPBACK}:{management}/roots/0", timeout=PATIENCE) as root:
                authorities = folder / "authorities.pem"
                authorities.write_bytes(certificate.read_bytes() + root.read())
            yield Pebble(f"https://{LOOPBACK}:{port}/dir", authorities)
        finally:
            kill(process)
