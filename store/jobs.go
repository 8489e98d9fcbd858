package store

import (
	"database/sql"
	"errors"
)

// Job is one instance's run of consecutive operations, which the process that
// owns an execution hands to a worker. Only a shared store has jobs.
type Job struct {
	ID, DeploymentID, NodeID, Queue string
	// Owner and Worker are ids of processes. Worker is empty until one has taken
	// the job, and Owner once a later run has disowned it.
	Owner, Worker string
}

// Other returns the party to a job that is not the given one.
func (j Job) Other(process string) string {
	if process == j.Owner {
		return j.Worker
	}
	return j.Owner
}

// ErrJobEnded says that a job is no longer in the store.
var ErrJobEnded = errors.New("its job was given up")

// ProcessChannel is where a process hears the ids of its jobs that have news.
func ProcessChannel(process string) string { return "process_" + process }

const jobColumns = `id, deployment_id, node_id, queue, owner, worker`

func scanJob(rows *sql.Rows, j *Job) error {
	return rows.Scan(&j.ID, &j.DeploymentID, &j.NodeID, &j.Queue, &j.Owner, &j.Worker)
}

// JobsOf lists the jobs that a process owns or works.
func (s *Store) JobsOf(process string) ([]Job, error) {
	return all(s.readers, scanJob, `SELECT `+jobColumns+` FROM jobs WHERE owner = $1 OR worker = $1 ORDER BY id`, process)
}

// Jobs lists a deployment's jobs, or all for "".
func (s *Store) Jobs(deploymentID string) ([]Job, error) {
	return all(s.readers, scanJob, `SELECT `+jobColumns+` FROM jobs WHERE `+matching("deployment_id", deploymentID)+` ORDER BY id`, deploymentID)
}

func (s *Store) writeJob(id string, change func(*Tx) error) error {
	return s.WriteTo("job "+id, change)
}

// AddJob records a job in the transaction in which enqueue puts it on a queue, and returns enqueue's ticket.
func (s *Store) AddJob(j Job, enqueue func(*sql.Tx) (ticket int64, err error)) (ticket int64, err error) {
	err = s.writeJob(j.ID, func(t *Tx) (err error) {
		if ticket, err = enqueue(t.sql); err != nil {
			return err
		}
		return t.exec(`INSERT INTO jobs (`+jobColumns+`, ticket) VALUES ($1, $2, $3, $4, $5, '', $6)`,
			j.ID, j.DeploymentID, j.NodeID, j.Queue, j.Owner, ticket)
	})
	return ticket, err
}

// TakeJob makes a worker a job's own, unless it has one, and sends the owner a first message.
func (s *Store) TakeJob(id, worker string, greeting []byte) error {
	return s.writeJob(id, func(t *Tx) error {
		if err := t.exec(`UPDATE jobs SET worker = $1 WHERE id = $2 AND worker = '' AND owner <> ''`, worker, id); err != nil {
			return err
		}
		return t.send(id, worker, greeting)
	})
}

// SendMessage passes a message to a job's other party.
func (s *Store) SendMessage(id, sender string, body []byte) error {
	return s.writeJob(id, func(t *Tx) error { return t.send(id, sender, body) })
}

func (t *Tx) send(id, sender string, body []byte) error {
	jobs, err := all(t.sql, scanJob, `
		WITH job AS (SELECT `+jobColumns+` FROM jobs WHERE id = $1 AND $2 IN (owner, worker)),
		sent AS (INSERT INTO job_messages (job_id, sender, sealed_body) SELECT id, $2, $3 FROM job)
		SELECT * FROM job`, id, sender, sealed(t.store, &body))
	switch {
	case err != nil:
		return err
	case len(jobs) == 0:
		return ErrJobEnded
	}
	return t.Notify(ProcessChannel(jobs[0].Other(sender)), id)
}

// JobMessage is something that one party to a job has sent to the other.
type JobMessage struct {
	ID   int64
	Body []byte
}

// Messages lists what the other party to a job has sent since the message with some id.
func (s *Store) Messages(id, reader string, after int64) ([]JobMessage, error) {
	scan := func(rows *sql.Rows, m *JobMessage) error { return rows.Scan(&m.ID, sealed(s, &m.Body)) }
	return all(s.readers, scan, `SELECT id, sealed_body FROM job_messages WHERE job_id = $1 AND sender <> $2 AND id > $3 ORDER BY id`, id, reader, after)
}

// CheckJob fails unless a job is still in the store, and keeps it there until the transaction ends.
func (t *Tx) CheckJob(id string) error {
	return t.pin("jobs", "id", id, ErrJobEnded)
}

// DisownJob takes a job from an owner whose run is over.
func (s *Store) DisownJob(id string) error {
	return s.writeJob(id, func(t *Tx) error { return t.exec(`UPDATE jobs SET owner = '' WHERE id = $1`, id) })
}

// DeleteJob removes a job with its messages. It goes from River's table too,
// where the job of a dead worker would stay for ever, having no timeout.
func (s *Store) DeleteJob(id string) error {
	return s.writeJob(id, func(t *Tx) error {
		return t.exec(`WITH job AS (DELETE FROM jobs WHERE id = $1 RETURNING ticket) DELETE FROM river_job WHERE id IN (SELECT ticket FROM job)`, id)
	})
}
