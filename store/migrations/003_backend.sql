-- The versions of the states that belong to no node. An empty lineage marks a deletion.
CREATE TABLE named_states (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  name        TEXT NOT NULL,
  lineage     TEXT NOT NULL,
  serial      INTEGER NOT NULL,
  resources   INTEGER NOT NULL,
  created_at  INTEGER NOT NULL,
  created_by  TEXT NOT NULL,
  sealed_data BLOB NOT NULL
);
CREATE INDEX named_states_by_name ON named_states (name, id);

-- The locks that Terraform takes over HTTP. They outlive every process.
CREATE TABLE state_locks (
  name          TEXT PRIMARY KEY,
  deployment_id TEXT NOT NULL,
  instance_id   TEXT REFERENCES instances ON DELETE CASCADE,
  created_at    INTEGER NOT NULL,
  created_by    TEXT NOT NULL,
  sealed_info   BLOB NOT NULL
);
CREATE INDEX state_locks_by_deployment ON state_locks (deployment_id);
CREATE INDEX state_locks_by_instance ON state_locks (instance_id);

-- Writes to a node's state over HTTP, until the workflow that they call for has been queued.
CREATE TABLE state_changes (
  id             INTEGER PRIMARY KEY AUTOINCREMENT,
  deployment_id  TEXT NOT NULL,
  instance_id    TEXT NOT NULL REFERENCES instances ON DELETE CASCADE,
  stage          TEXT NOT NULL,
  created_by     TEXT NOT NULL,
  sealed_outputs BLOB NOT NULL
);
CREATE INDEX state_changes_by_deployment ON state_changes (deployment_id);
CREATE INDEX state_changes_by_instance ON state_changes (instance_id);
