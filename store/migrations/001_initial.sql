-- Every column named sealed_* is encrypted. Times are Unix milliseconds.

CREATE TABLE keyring (
  name       TEXT PRIMARY KEY,
  sealed_key BLOB NOT NULL
);

CREATE TABLE blobs (
  name        TEXT PRIMARY KEY,
  sealed_data BLOB NOT NULL
);

CREATE TABLE revisions (
  id             INTEGER PRIMARY KEY AUTOINCREMENT,
  main_file      TEXT NOT NULL,
  origin         TEXT NOT NULL,
  tree           TEXT NOT NULL,
  description    TEXT NOT NULL,
  sealed_imports BLOB NOT NULL
);

CREATE TABLE blueprints (
  id          TEXT PRIMARY KEY,
  revision_id INTEGER NOT NULL REFERENCES revisions,
  created_at  INTEGER NOT NULL,
  updated_at  INTEGER NOT NULL,
  created_by  TEXT NOT NULL
);

CREATE TABLE definitions (
  id            INTEGER PRIMARY KEY AUTOINCREMENT,
  revision_id   INTEGER NOT NULL REFERENCES revisions,
  sealed_inputs BLOB NOT NULL
);

CREATE TABLE deployments (
  id               TEXT PRIMARY KEY,
  blueprint_id     TEXT NOT NULL,
  definition_id    INTEGER NOT NULL REFERENCES definitions,
  display_name     TEXT NOT NULL,
  sealed_concealed BLOB NOT NULL,
  created_at       INTEGER NOT NULL,
  updated_at       INTEGER NOT NULL,
  created_by       TEXT NOT NULL
);

CREATE TABLE labels (
  deployment_id TEXT NOT NULL REFERENCES deployments ON DELETE CASCADE,
  position      INTEGER NOT NULL,
  key           TEXT NOT NULL,
  value         TEXT NOT NULL,
  declared      BOOLEAN NOT NULL,
  PRIMARY KEY (deployment_id, position)
);
-- PostgreSQL cannot index a long text whole.
CREATE INDEX labels_by_value ON labels (substr(key || '=' || value, 1, 500));

CREATE TABLE dependencies (
  consumer_id TEXT NOT NULL REFERENCES deployments ON DELETE CASCADE,
  provider_id TEXT NOT NULL,
  cause       TEXT NOT NULL,
  PRIMARY KEY (consumer_id, cause, provider_id)
);
CREATE INDEX dependencies_by_provider ON dependencies (provider_id);

CREATE TABLE instances (
  id                    TEXT PRIMARY KEY,
  deployment_id         TEXT NOT NULL REFERENCES deployments ON DELETE CASCADE,
  node_id               TEXT NOT NULL,
  host_id               TEXT NOT NULL,
  slot                  TEXT NOT NULL,
  state                 TEXT NOT NULL,
  protected             BOOLEAN NOT NULL,
  pending               BOOLEAN NOT NULL,
  wanted                BLOB,
  applied_definition_id INTEGER REFERENCES definitions,
  sealed_applied        BLOB NOT NULL,
  sealed_runtime        BLOB NOT NULL,
  sealed_system         BLOB NOT NULL,
  sealed_record         BLOB,
  live                  BOOLEAN NOT NULL DEFAULT FALSE,
  version               INTEGER NOT NULL DEFAULT 1,
  state_location        TEXT UNIQUE
);
CREATE INDEX instances_by_deployment ON instances (deployment_id, node_id);

-- No foreign key: states outlive their deployment.
CREATE TABLE states (
  id            INTEGER PRIMARY KEY AUTOINCREMENT,
  deployment_id TEXT NOT NULL,
  node_id       TEXT NOT NULL,
  instance_id   TEXT NOT NULL,
  lineage       TEXT NOT NULL,
  serial        INTEGER NOT NULL,
  resources     INTEGER NOT NULL,
  checkpoint    BOOLEAN NOT NULL,
  created_at    INTEGER NOT NULL,
  created_by    TEXT NOT NULL,
  sealed_data   BLOB NOT NULL
);
CREATE INDEX states_by_instance ON states (instance_id, id);
CREATE INDEX states_by_deployment ON states (deployment_id, id);

CREATE TABLE executions (
  number         INTEGER PRIMARY KEY AUTOINCREMENT,
  id             TEXT NOT NULL UNIQUE,
  deployment_id  TEXT NOT NULL REFERENCES deployments ON DELETE CASCADE,
  blueprint_id   TEXT NOT NULL,
  workflow_id    TEXT NOT NULL,
  status         TEXT NOT NULL,
  dry_run        BOOLEAN NOT NULL,
  created_at     INTEGER NOT NULL,
  created_by     TEXT NOT NULL,
  started_at     INTEGER,
  ended_at       INTEGER,
  sealed_request BLOB NOT NULL,
  sealed_error   BLOB NOT NULL
);
CREATE INDEX executions_by_deployment ON executions (deployment_id, number);
CREATE INDEX executions_active ON executions (deployment_id, number) WHERE ended_at IS NULL;

CREATE TABLE journal (
  execution_id TEXT NOT NULL REFERENCES executions (id) ON DELETE CASCADE,
  step         TEXT NOT NULL,
  status       TEXT NOT NULL,
  note         TEXT NOT NULL,
  PRIMARY KEY (execution_id, step)
);
CREATE INDEX journal_in_doubt ON journal (execution_id) WHERE status = 'running';

CREATE TABLE events (
  id             INTEGER PRIMARY KEY AUTOINCREMENT,
  execution_id   TEXT NOT NULL REFERENCES executions (id) ON DELETE CASCADE,
  time           INTEGER NOT NULL,
  kind           TEXT NOT NULL,
  level          TEXT NOT NULL,
  node_id        TEXT NOT NULL,
  instance_id    TEXT NOT NULL,
  operation      TEXT NOT NULL,
  sealed_message BLOB NOT NULL
);
CREATE INDEX events_by_execution ON events (execution_id, id);

CREATE TABLE secrets (
  key          TEXT PRIMARY KEY,
  hidden       BOOLEAN NOT NULL,
  created_at   INTEGER NOT NULL,
  updated_at   INTEGER NOT NULL,
  sealed_value BLOB NOT NULL,
  created_by   TEXT NOT NULL
);
