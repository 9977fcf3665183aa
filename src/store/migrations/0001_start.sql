CREATE TABLE site (
    id       INTEGER PRIMARY KEY CHECK (id = 1),
    document TEXT NOT NULL
) STRICT;

-- `name_key` is the name without its letter case, spacing and normal form.
CREATE TABLE users (
    name_key TEXT PRIMARY KEY,
    name     TEXT NOT NULL,
    role     TEXT NOT NULL
) STRICT;

CREATE TABLE api_keys (
    id         TEXT PRIMARY KEY,
    user_key   TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    name_key   TEXT NOT NULL,
    name       TEXT NOT NULL,
    sha256     BLOB NOT NULL UNIQUE,
    readonly   INTEGER NOT NULL,
    profile    TEXT NOT NULL,
    created_us INTEGER NOT NULL,
    revoked    INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE UNIQUE INDEX api_key_names ON api_keys (user_key, name_key) WHERE NOT revoked;

-- Two tables, so that a flood of reads cannot push out the record of a write.
CREATE TABLE audit_writes (
    id           INTEGER PRIMARY KEY,
    at_us        INTEGER NOT NULL,
    tool         TEXT NOT NULL,
    arguments    TEXT NOT NULL,
    user         TEXT NOT NULL,
    key          TEXT,
    door         TEXT NOT NULL,
    reason       TEXT,
    confirmation TEXT,
    state        TEXT NOT NULL,
    reason_code  TEXT,
    duration_us  INTEGER NOT NULL,
    reply_bytes  INTEGER NOT NULL
) STRICT;

CREATE TABLE audit_reads (
    id           INTEGER PRIMARY KEY,
    at_us        INTEGER NOT NULL,
    tool         TEXT NOT NULL,
    arguments    TEXT NOT NULL,
    user         TEXT NOT NULL,
    key          TEXT,
    door         TEXT NOT NULL,
    reason       TEXT,
    confirmation TEXT,
    state        TEXT NOT NULL,
    reason_code  TEXT,
    duration_us  INTEGER NOT NULL,
    reply_bytes  INTEGER NOT NULL
) STRICT;
