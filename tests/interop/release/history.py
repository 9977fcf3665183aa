"""Rollups come only after months, so the daemon is led to think that its history is full."""

import sqlite3
from contextlib import closing
from pathlib import Path

from rig.headgate import Headgate
from rig.local import wait_for

#: What `history_mb = 10` leaves for chunks and rollups, and the batches that start a compaction.
ROOM, BATCHES = 8_000_000, 360


def roll_up_the_oldest(headgate: Headgate, database: Path) -> None:
    """The false batches are damaged, so this also leaves a value set aside."""
    resize = "UPDATE history_sizes SET bytes = bytes + ? WHERE name = 'sample_chunks'"
    with closing(sqlite3.connect(database, isolation_level=None)) as db:
        [padding] = db.execute("SELECT ? + 1 - sum(bytes) FROM history_sizes", [ROOM]).fetchone()
        db.execute(resize, [padding])
        for _ in range(BATCHES):
            db.execute("INSERT INTO sample_batches VALUES (NULL, 0, 0, x'00')")
    headgate.start()
    with closing(sqlite3.connect(database, isolation_level=None)) as db:

        def has_rollups() -> bool:
            headgate.call("prepare_backup", {})
            return bool(db.execute("SELECT * FROM sample_rollups").fetchall())

        wait_for("rollups", has_rollups)
        headgate.terminate()
        db.execute(resize, [-padding])
        db.execute("DELETE FROM set_aside WHERE id > (SELECT min(id) FROM set_aside)")
        db.execute("DELETE FROM sample_batches WHERE samples = x'00'")
