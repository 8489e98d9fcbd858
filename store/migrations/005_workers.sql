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
