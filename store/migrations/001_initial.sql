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
  sealed_hidden    BLOB NOT NULL,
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
  state_location        TEXT UNIQUE,
  -- Copies of what sealed_system says of the last drift check, so that a list of all deployments decrypts nothing.
  drift_status          TEXT NOT NULL DEFAULT '',
  checked_at            INTEGER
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
  sealed_error   BLOB NOT NULL,
  schedule_id    TEXT NOT NULL DEFAULT '',
  scheduled_for  INTEGER,
  -- The ended_at that schedules have taken notice of. A resumed execution ends anew.
  noticed_end    INTEGER NOT NULL DEFAULT 0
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

CREATE TABLE schedules (
  deployment_id TEXT NOT NULL REFERENCES deployments ON DELETE CASCADE,
  id            TEXT NOT NULL,
  -- New at each write, which must name the one that it has read.
  version       TEXT NOT NULL,
  is_watch      BOOLEAN NOT NULL,
  -- Null if the schedule is disabled or has run out.
  next_at       INTEGER,
  created_at    INTEGER NOT NULL,
  created_by    TEXT NOT NULL,
  sealed_data   BLOB NOT NULL,
  PRIMARY KEY (deployment_id, id)
);
CREATE INDEX schedules_due ON schedules (is_watch, next_at);

CREATE INDEX executions_unnoticed ON executions (number) WHERE noticed_end <> ended_at AND (status = 'failed' OR schedule_id <> '');

-- The messages that webhooks are yet to get.
CREATE TABLE notices (
  id             INTEGER PRIMARY KEY AUTOINCREMENT,
  deployment_id  TEXT NOT NULL REFERENCES deployments ON DELETE CASCADE,
  sealed_message BLOB NOT NULL
);

-- Only a store that several machines share has rows in these tables.

-- A job is one instance's run of consecutive operations. owner and worker are
-- ids of processes, or empty; ticket is the job's id in the queue.
CREATE TABLE jobs (
  id            TEXT PRIMARY KEY,
  deployment_id TEXT NOT NULL,
  node_id       TEXT NOT NULL,
  queue         TEXT NOT NULL,
  owner         TEXT NOT NULL,
  worker        TEXT NOT NULL,
  ticket        INTEGER NOT NULL
);
CREATE INDEX jobs_by_deployment ON jobs (deployment_id);
CREATE INDEX jobs_by_owner ON jobs (owner);
CREATE INDEX jobs_by_worker ON jobs (worker);

CREATE TABLE job_messages (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  job_id      TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
  sender      TEXT NOT NULL,
  sealed_body BLOB NOT NULL
);
CREATE INDEX job_messages_by_job ON job_messages (job_id, id);

-- A claim says that some machine may have a newer state of an instance than the store.
CREATE TABLE node_claims (
  instance_id   TEXT PRIMARY KEY,
  deployment_id TEXT NOT NULL,
  node_id       TEXT NOT NULL,
  token         TEXT NOT NULL,
  place         TEXT NOT NULL,
  created_at    INTEGER NOT NULL
);
CREATE INDEX node_claims_by_deployment ON node_claims (deployment_id);

CREATE INDEX instances_by_standing ON instances (deployment_id, state, drift_status, checked_at);

-- A run's steps are few among its logs.
CREATE INDEX events_of_steps ON events (execution_id, id) WHERE kind <> '';

-- A deployment's latest plan from the console. A plan is no execution, and changes nothing else.
CREATE TABLE previews (
  deployment_id  TEXT PRIMARY KEY REFERENCES deployments ON DELETE CASCADE,
  id             TEXT NOT NULL,
  created_by     TEXT NOT NULL,
  created_at     INTEGER NOT NULL,
  updated_at     INTEGER NOT NULL,
  sealed_content BLOB NOT NULL
);
