CREATE TABLE store_format (version INTEGER NOT NULL);
INSERT INTO store_format VALUES (0);

-- The last transaction that each writer committed.
CREATE TABLE store_receipts (
  writer     TEXT PRIMARY KEY,
  serial     BIGINT NOT NULL,
  written_at TIMESTAMPTZ NOT NULL
);

-- The processes that have the store open.
CREATE TABLE store_sessions (
  id      INTEGER GENERATED ALWAYS AS IDENTITY (CYCLE) PRIMARY KEY,
  home    TEXT NOT NULL,
  guest   BOOLEAN NOT NULL,
  seen_at TIMESTAMPTZ NOT NULL,
  lease   INTERVAL NOT NULL,
  -- Its connection is no sign of life.
  service BOOLEAN NOT NULL
);

CREATE TABLE store_locks (
  name    TEXT COLLATE "C" PRIMARY KEY,
  token   TEXT NOT NULL UNIQUE,
  holder  TEXT NOT NULL,
  session INTEGER NOT NULL REFERENCES store_sessions ON DELETE CASCADE
);
