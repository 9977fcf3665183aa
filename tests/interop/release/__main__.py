import hashlib
import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from rig.headgate import Headgate
from rig.local import LOOPBACK, reserved_port
from rig.mqtt import Broker
from rig.teams import running_cloud

from . import answers, history, outsiders, work

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
#: Stands in for the random secret of the key `laptop`, so that tests can use it.
KEY = "hgk_" + "fake" * 10 + "key"


def services(broker: Broker, deaf_port: int) -> str:
    """Nobody takes the notices, so they stay in the outbox."""
    return f"""
[bus.broker]
kind = "mqtt"
url = "mqtt://{LOOPBACK}:{broker.port}"

[publish]
bus = "broker"
home_assistant = true

[[notify]]
name = "Hook"
kind = "webhook"
url = "http://{LOOPBACK}:{deaf_port}/hook"
secret = "a-fake-secret-for-signing"
"""


def fill(headgate: Headgate, folder: Path) -> str:
    """Gives the part of the site that needs neither hardware nor a network."""
    database = folder / "data/headgate.db"
    headgate.start_demo()
    headgate.terminate()
    simulated = "history_mb = 10\n" + headgate.run("export") + (HERE / "simulated.toml").read_text()
    headgate.run("apply", headgate.file_of(simulated))
    history.roll_up_the_oldest(headgate, database)

    with running_cloud() as cloud, reserved_port() as mqtt_port, reserved_port() as deaf_port:
        broker = Broker(folder, mqtt_port)
        site = simulated + cloud.settings + services(broker, deaf_port)
        headgate.run("apply", headgate.file_of(site))
        broker.start()
        try:
            headgate.start()
            key = work.make_people(headgate)
            work.set_up_the_assistant(headgate, cloud)
            work.write_things_down(headgate)
            work.ask_and_decide(headgate, key)
            outsiders.come(headgate, cloud)
            work.hold_things(headgate)
            assert headgate.terminate() == 0
        finally:
            broker.kill()
    headgate.run("apply", headgate.file_of(site + (HERE / "hardware.toml").read_text()))
    with closing(sqlite3.connect(database)) as db, db:
        digests = [hashlib.sha256(secret.encode()).digest() for secret in (KEY, key)]
        db.execute("UPDATE api_keys SET sha256 = ? WHERE sha256 = ?", digests)
    return simulated


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, reserved_port() as port:
        folder = Path(scratch)
        headgate = Headgate(folder, port)
        headgate.environment["HEADGATE_MCP_ALLOWED_HOSTS"] = "wiki.example"
        release = ROOT / "tests/releases" / headgate.run("--version").split()[1]
        assert not release.exists(), f"{release} exists. Unless it was released, delete it first"
        try:
            simulated = fill(headgate, folder)
        finally:
            headgate.kill()
        # Before the questions, which add to the audit.
        kept = folder / "kept"
        (kept / "data").mkdir(parents=True)
        for name in ("headgate.db", "last-good.json"):
            shutil.copy(folder / "data" / name, kept / "data")
        migrations = sorted((ROOT / "src/store/migrations").iterdir())
        facts = {
            "key": KEY,
            "migrations": {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in migrations},
        }
        (kept / "release.json").write_text(json.dumps(facts, indent=2) + "\n")
        (kept / "simulated.toml").write_text(simulated)
        lines = (json.dumps(answer, ensure_ascii=False) + "\n" for answer in answers.record(headgate))
        (kept / "answers.jsonl").write_text("".join(lines))
        shutil.copytree(kept, release)
        print(release)


main()
