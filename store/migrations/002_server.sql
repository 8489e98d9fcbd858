CREATE TABLE tokens (
  -- The SHA-256 of the token, which is itself stored nowhere.
  hash       TEXT PRIMARY KEY,
  name       TEXT NOT NULL UNIQUE,
  role       TEXT NOT NULL,
  -- The names that a token of the role "state" reaches, one on each line.
  states     TEXT NOT NULL,
  created_by TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  expires_at INTEGER,
  revoked_at INTEGER
);

CREATE TABLE sessions (
  hash       TEXT PRIMARY KEY,
  token_hash TEXT NOT NULL REFERENCES tokens ON DELETE CASCADE,
  expires_at INTEGER NOT NULL
);

CREATE TABLE audit (
  id     INTEGER PRIMARY KEY AUTOINCREMENT,
  time   INTEGER NOT NULL,
  author TEXT NOT NULL,
  action TEXT NOT NULL
);

-- The runs that a server has promised to see through.
CREATE TABLE promises (
  execution_id   TEXT PRIMARY KEY REFERENCES executions (id) ON DELETE CASCADE,
  created_by     TEXT NOT NULL,
  takeovers      INTEGER NOT NULL,
  sealed_request BLOB NOT NULL
);

CREATE TABLE reports (
  execution_id  TEXT PRIMARY KEY REFERENCES executions (id) ON DELETE CASCADE,
  sealed_report BLOB NOT NULL
);

CREATE TABLE approvals (
  id              TEXT PRIMARY KEY,
  execution_id    TEXT NOT NULL REFERENCES executions (id) ON DELETE CASCADE,
  created_at      INTEGER NOT NULL,
  status          TEXT NOT NULL,
  answered_by     TEXT NOT NULL,
  sealed_question BLOB NOT NULL
);
CREATE INDEX approvals_by_execution ON approvals (execution_id);
CREATE INDEX approvals_pending ON approvals (created_at) WHERE status = 'pending';
