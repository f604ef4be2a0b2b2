-- Every `record` is JSON. Times are microseconds since 1970, and lease ids sort by time.

-- identity, boot, clocks, fence, settings, machine
CREATE TABLE facts (name TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;

-- Kept apart from the ended ones, so that a start reads no history.
CREATE TABLE live (id BLOB PRIMARY KEY, record TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- In the order of their endings, so that a new row never moves an old one.
CREATE TABLE ended (
    id BLOB NOT NULL,
    ended_at INTEGER NOT NULL,
    state TEXT NOT NULL,
    owner TEXT NOT NULL,
    key TEXT,
    record TEXT NOT NULL
) STRICT;

-- With the time, so that pruning and `since` pass over rows without reading them.
CREATE UNIQUE INDEX ended_by_id ON ended (id, ended_at);

-- The key comes first and unhashed, so that keys which sort by time are appended.
CREATE INDEX ended_by_key ON ended (key, owner) WHERE key IS NOT NULL;

CREATE TABLE events (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, record TEXT NOT NULL) STRICT;

-- Never pruned. `hour` counts from 1970.
CREATE TABLE usage (
    hour INTEGER NOT NULL,
    owner TEXT NOT NULL,
    held_s REAL NOT NULL,
    idle_s REAL NOT NULL,
    PRIMARY KEY (hour, owner)
) STRICT, WITHOUT ROWID;
