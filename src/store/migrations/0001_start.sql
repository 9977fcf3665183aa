CREATE TABLE site (
    id       INTEGER PRIMARY KEY CHECK (id = 1),
    document TEXT NOT NULL,
    crc32    INTEGER NOT NULL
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
    -- Set for a connection that was made by OAuth. Nobody knows the secret of such a key.
    scopes     TEXT,
    approval   TEXT NOT NULL DEFAULT 'standard',
    revoked    INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE UNIQUE INDEX api_key_names ON api_keys (user_key, name_key) WHERE NOT revoked;

-- Every key that was ever revoked or removed. A restore carries these over, so that it revives none.
CREATE TABLE withdrawn_keys (sha256 BLOB PRIMARY KEY) STRICT;
CREATE TRIGGER key_revoked AFTER UPDATE OF revoked ON api_keys WHEN new.revoked BEGIN
    INSERT INTO withdrawn_keys VALUES (new.sha256) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER key_removed AFTER DELETE ON api_keys BEGIN
    INSERT INTO withdrawn_keys VALUES (old.sha256) ON CONFLICT DO NOTHING;
END;

-- The same for users.
CREATE TABLE removed_users (name_key TEXT PRIMARY KEY) STRICT;
CREATE TRIGGER user_removed AFTER DELETE ON users BEGIN
    INSERT INTO removed_users VALUES (old.name_key) ON CONFLICT DO NOTHING;
END;

-- `covers` is a JSON list of places and devices.
CREATE TABLE user_groups (
    name_key TEXT PRIMARY KEY,
    name     TEXT NOT NULL,
    covers   TEXT NOT NULL
) STRICT;

CREATE TABLE group_members (
    group_key TEXT NOT NULL REFERENCES user_groups ON DELETE CASCADE,
    user_key  TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    PRIMARY KEY (group_key, user_key)
) STRICT, WITHOUT ROWID;

-- Those that have been set. The others have their defaults.
CREATE TABLE switches (
    name  TEXT PRIMARY KEY,
    is_on INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE passwords (
    user_key TEXT PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    argon2   TEXT NOT NULL
) STRICT;

CREATE TABLE password_links (
    user_key   TEXT PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    sha256     BLOB NOT NULL,
    created_us INTEGER NOT NULL
) STRICT;

-- `stamp` is derived from the password's hash, so that a session ends with its password.
CREATE TABLE sessions (
    sha256     BLOB PRIMARY KEY,
    user_key   TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    stamp      TEXT NOT NULL,
    created_us INTEGER NOT NULL
) STRICT;

-- `ticket` is the one code or refresh token that works now. Only a code has a `proof`.
CREATE TABLE connections (
    key_id        TEXT PRIMARY KEY REFERENCES api_keys ON DELETE CASCADE,
    client_id     TEXT NOT NULL,
    family_sha256 BLOB NOT NULL,
    ticket_sha256 BLOB NOT NULL,
    proof         TEXT,
    issued_us     INTEGER NOT NULL
) STRICT;

CREATE TABLE access_tokens (
    sha256    BLOB PRIMARY KEY,
    key_id    TEXT NOT NULL REFERENCES api_keys ON DELETE CASCADE,
    issued_us INTEGER NOT NULL
) STRICT;

-- Accounts of an outside issuer. Each acts through one key for each set of scopes that it has come with.
CREATE TABLE linked_accounts (
    id       INTEGER PRIMARY KEY,
    issuer   TEXT NOT NULL,
    subject  TEXT NOT NULL,
    user_key TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    UNIQUE (issuer, subject)
) STRICT;

CREATE TABLE linked_keys (
    key_id  TEXT PRIMARY KEY REFERENCES api_keys ON DELETE CASCADE,
    account INTEGER NOT NULL REFERENCES linked_accounts ON DELETE CASCADE
) STRICT;

-- Where the Teams bot reaches a linked account. `chat` is JSON.
CREATE TABLE teams_chats (
    account INTEGER PRIMARY KEY REFERENCES linked_accounts ON DELETE CASCADE,
    chat    TEXT NOT NULL
) STRICT;

-- Each links one Teams account to its user: the one that `subject` names, or else any.
CREATE TABLE teams_codes (
    user_key   TEXT PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    sha256     BLOB NOT NULL,
    subject    TEXT,
    created_us INTEGER NOT NULL,
    expires_us INTEGER NOT NULL
) STRICT;

CREATE TABLE teams_rooms (
    number INTEGER PRIMARY KEY,
    room   TEXT NOT NULL UNIQUE,
    model  TEXT NOT NULL
) STRICT;

-- Kept as `withdrawn_keys` are.
CREATE TABLE unlinked_accounts (
    issuer   TEXT NOT NULL,
    subject  TEXT NOT NULL,
    user_key TEXT NOT NULL,
    UNIQUE (issuer, subject, user_key)
) STRICT;
CREATE TRIGGER account_unlinked AFTER DELETE ON linked_accounts BEGIN
    INSERT INTO unlinked_accounts VALUES (old.issuer, old.subject, old.user_key) ON CONFLICT DO NOTHING;
END;

-- An account and its keys end together, or its next token would only make a new key.
CREATE TRIGGER revoking_unlinks AFTER UPDATE OF revoked ON api_keys WHEN new.revoked BEGIN
    DELETE FROM linked_accounts WHERE id IN (SELECT account FROM linked_keys WHERE key_id = new.id);
END;
CREATE TRIGGER unlinking_revokes AFTER DELETE ON linked_keys BEGIN
    UPDATE api_keys SET revoked = 1 WHERE id = old.key_id;
END;

-- Two tables, so that a flood of reads cannot push out the record of a write. `id` grows by
-- a row's size, so the span of ids bounds the table's. Calls with the same `pattern`
-- have the same tool, user, key, door, state, reason code and fullness.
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
    reply_bytes  INTEGER NOT NULL,
    fullness     TEXT NOT NULL,
    pattern      INTEGER NOT NULL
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
    reply_bytes  INTEGER NOT NULL,
    fullness     TEXT NOT NULL,
    pattern      INTEGER NOT NULL
) STRICT;
CREATE INDEX assistants_writes ON audit_writes (at_us, pattern, duration_us) WHERE key IS NOT NULL;
CREATE INDEX assistants_reads ON audit_reads (at_us, pattern, duration_us) WHERE key IS NOT NULL;
CREATE INDEX writes_by_pattern ON audit_writes (pattern, at_us);
CREATE INDEX reads_by_pattern ON audit_reads (pattern, at_us);

CREATE TABLE series (
    id                INTEGER PRIMARY KEY,
    input             TEXT NOT NULL,
    measurement       TEXT NOT NULL,
    -- Its samples in batches up to this one are in chunks.
    compacted_through INTEGER NOT NULL DEFAULT 0,
    -- Its newest chunk, while that has room.
    open_chunk        INTEGER,
    UNIQUE (input, measurement)
) STRICT;

-- One row a flush, for all series. `first_s` and `last_s` are the earliest and the latest time in it.
CREATE TABLE sample_batches (
    id      INTEGER PRIMARY KEY,
    first_s INTEGER NOT NULL,
    last_s  INTEGER NOT NULL,
    samples BLOB NOT NULL
) STRICT;

CREATE TABLE sample_chunks (
    id         INTEGER PRIMARY KEY,
    series     INTEGER NOT NULL REFERENCES series,
    first_s    INTEGER NOT NULL,
    last_s     INTEGER NOT NULL,
    count      INTEGER NOT NULL,
    min        REAL NOT NULL,
    max        REAL NOT NULL,
    scaled_sum REAL NOT NULL,
    samples    BLOB NOT NULL
) STRICT;
-- Answers for a long period without touching the samples.
CREATE INDEX chunk_summaries ON sample_chunks (series, last_s, first_s, count, min, max, scaled_sum);

-- Sums up the chunks of a series whose `last_s >> 20` is `number`. With ids, the rows that change lie together.
CREATE TABLE chunk_spans (
    id         INTEGER PRIMARY KEY,
    series     INTEGER NOT NULL REFERENCES series,
    number     INTEGER NOT NULL,
    first_s    INTEGER NOT NULL,
    last_s     INTEGER NOT NULL,
    count      INTEGER NOT NULL,
    min        REAL NOT NULL,
    max        REAL NOT NULL,
    scaled_sum REAL NOT NULL,
    UNIQUE (series, number)
) STRICT;

-- Like a chunk, with a summary for each hour in place of the samples. Times are the starts of hours.
CREATE TABLE sample_rollups (
    id         INTEGER PRIMARY KEY,
    series     INTEGER NOT NULL REFERENCES series,
    first_s    INTEGER NOT NULL,
    last_s     INTEGER NOT NULL,
    count      INTEGER NOT NULL,
    min        REAL NOT NULL,
    max        REAL NOT NULL,
    scaled_sum REAL NOT NULL,
    samples    BLOB NOT NULL
) STRICT;
CREATE INDEX rollup_summaries ON sample_rollups (series, last_s, first_s, count, min, max, scaled_sum);

-- What chunks, with their spans, and rollups take of the file, indexes included. Counting would read all of it.
CREATE TABLE history_sizes (
    name  TEXT PRIMARY KEY,
    bytes INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Damaged values that had to make way.
CREATE TABLE set_aside (
    id    INTEGER PRIMARY KEY,
    what  TEXT NOT NULL UNIQUE,
    bytes BLOB
) STRICT;

CREATE TABLE control_memory (
    id       INTEGER PRIMARY KEY CHECK (id = 1),
    document TEXT NOT NULL,
    crc32    INTEGER NOT NULL
) STRICT;

-- The scheduled starts that were made, by local date and time.
CREATE TABLE starts (
    sequence TEXT NOT NULL,
    number   INTEGER NOT NULL,
    local    TEXT NOT NULL,
    PRIMARY KEY (sequence, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE journal (
    id     INTEGER PRIMARY KEY,
    at_us  INTEGER NOT NULL,
    output TEXT,
    what   TEXT NOT NULL,
    -- For a run, the time that it delivered.
    ran_us INTEGER,
    -- And the water, if a meter counted it.
    litres REAL
) STRICT;
CREATE INDEX journal_runs ON journal (output, at_us, ran_us, litres) WHERE ran_us IS NOT NULL;
CREATE INDEX journal_by_time ON journal (at_us) WHERE output IS NOT NULL;
CREATE INDEX journal_by_output ON journal (output) WHERE output IS NOT NULL;

CREATE TABLE photos (
    id       INTEGER PRIMARY KEY,
    note     TEXT NOT NULL,
    filename TEXT NOT NULL,
    bytes    BLOB NOT NULL,
    UNIQUE (note, filename)
) STRICT;

CREATE TABLE requests (
    number     INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    author     TEXT NOT NULL,
    created_us INTEGER NOT NULL,
    expires_us INTEGER NOT NULL,
    state      TEXT NOT NULL,
    decided_by TEXT,
    result     TEXT,
    body       TEXT NOT NULL
) STRICT;
CREATE INDEX requests_by_time ON requests (created_us);
CREATE INDEX pending_requests ON requests (number) WHERE state = 'pending';

-- Work items and reservations. No time up to `spent_us` may fire.
CREATE TABLE jobs (
    number     INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    kind       TEXT NOT NULL,
    state      TEXT NOT NULL,
    is_watched INTEGER NOT NULL,
    last_day   TEXT NOT NULL,
    spent_us   INTEGER NOT NULL,
    body       TEXT NOT NULL
) STRICT;
CREATE INDEX watched_jobs ON jobs (number) WHERE is_watched;

-- Notices that a `[[notify]]` target has not yet taken.
CREATE TABLE outbox (
    number    INTEGER PRIMARY KEY,
    recipient TEXT NOT NULL,
    id        TEXT NOT NULL,
    notice    TEXT NOT NULL,
    UNIQUE (recipient, id)
) STRICT;

CREATE TABLE published (
    id       INTEGER PRIMARY KEY CHECK (id = 1),
    document TEXT NOT NULL,
    crc32    INTEGER NOT NULL
) STRICT;

-- Every kind of record. `body` is JSON.
CREATE TABLE records (
    number     INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    kind       TEXT NOT NULL,
    version    INTEGER NOT NULL,
    created_us INTEGER NOT NULL,
    created_by TEXT NOT NULL,
    changed_us INTEGER NOT NULL,
    changed_by TEXT NOT NULL,
    body       TEXT NOT NULL
) STRICT;
CREATE INDEX records_by_kind ON records (kind);
CREATE VIRTUAL TABLE record_words USING fts5 (words, tokenize = 'ascii', columnsize = 0);
CREATE TRIGGER record_deleted AFTER DELETE ON records BEGIN
    DELETE FROM record_words WHERE rowid = old.number;
END;

-- `item` is JSON, and the other columns repeat what is searched by. Only a personal item has an `owner`.
CREATE TABLE knowledge (
    number     INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    owner      TEXT REFERENCES users ON DELETE CASCADE,
    author     TEXT NOT NULL,
    provenance TEXT NOT NULL,
    source     TEXT,
    created_us INTEGER NOT NULL,
    state      TEXT NOT NULL,
    expires_us INTEGER,
    sensor     TEXT,
    item       TEXT NOT NULL
) STRICT;
CREATE INDEX knowledge_of_sensors ON knowledge (sensor) WHERE sensor IS NOT NULL;
CREATE INDEX knowledge_by_source ON knowledge (source, author);
CREATE INDEX limited_knowledge ON knowledge (owner, state, expires_us)
    WHERE owner IS NOT NULL OR state != 'user_confirmed' OR expires_us IS NOT NULL;
CREATE VIRTUAL TABLE knowledge_words USING fts5 (words, tokenize = 'ascii', detail = none, columnsize = 0);
CREATE TRIGGER knowledge_deleted AFTER DELETE ON knowledge BEGIN
    DELETE FROM knowledge_words WHERE rowid = old.number;
END;

-- A user's OAuth tokens for an outside knowledge server, and the connect links that lead to them.
CREATE TABLE knowledge_links (
    user_key TEXT PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    link     TEXT NOT NULL
) STRICT;
CREATE TABLE knowledge_tickets (
    sha256     BLOB PRIMARY KEY,
    user_key   TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    expires_us INTEGER NOT NULL,
    attempt    TEXT
) STRICT;

CREATE TABLE assistant_settings (
    id       INTEGER PRIMARY KEY CHECK (id = 1),
    document TEXT NOT NULL,
    crc32    INTEGER NOT NULL
) STRICT;

-- What each saved version of a skill said. `body` is JSON.
CREATE TABLE skill_versions (
    number  INTEGER PRIMARY KEY,
    skill   TEXT NOT NULL,
    version INTEGER NOT NULL,
    body    TEXT NOT NULL,
    UNIQUE (skill, version)
) STRICT;

-- The console's chats with the built-in assistant. `turn` is JSON.
CREATE TABLE conversation_turns (
    number       INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    owner        TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    turn         TEXT NOT NULL
) STRICT;
CREATE INDEX turns_by_owner ON conversation_turns (owner, conversation);

-- A row for each question to a model. `run` is JSON.
CREATE TABLE ai_usage (
    number INTEGER PRIMARY KEY,
    at_us  INTEGER NOT NULL,
    run    TEXT NOT NULL
) STRICT;
CREATE INDEX ai_usage_by_time ON ai_usage (at_us);

CREATE TABLE source_syncs (
    source    TEXT PRIMARY KEY,
    tried_us  INTEGER NOT NULL,
    synced_us INTEGER,
    fault     TEXT
) STRICT;
-- `cells` is a JSON list.
CREATE VIRTUAL TABLE reference_rows USING fts5 (words, source UNINDEXED, cells UNINDEXED, tokenize = 'ascii');
