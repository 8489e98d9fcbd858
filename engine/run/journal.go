package run

import (
	"strconv"
	"strings"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/store"
)

// statesMovedStep is in the journal of every execution that changed an instance's state.
const statesMovedStep = "states moved"

// definitionStep notes the definition that an execution last stored for its deployment.
const definitionStep = "definition stored"

// StoredDefinition returns the id of the definition that an execution stored, or 0.
func StoredDefinition(journal []store.JournalEntry) int64 {
	for _, entry := range journal {
		if entry.Step == definitionStep {
			id, _ := strconv.ParseInt(entry.Note, 10, 64) // saveDeployment wrote it
			return id
		}
	}
	return 0
}

func (r *Run) saveDeployment(tx *store.Tx) error {
	if err := r.Deployment.Save(tx); err != nil {
		return err
	}
	id := strconv.FormatInt(r.Deployment.DefinitionID, 10)
	return tx.PutJournalEntry(r.Execution.ID, store.JournalEntry{Step: definitionStep, Status: store.StepDone, Note: id})
}

// ForgetFinished makes a resume consider the finished operations of a journal again.
func ForgetFinished(tx *store.Tx, executionID string, journal []store.JournalEntry) error {
	for _, entry := range journal {
		if entry.Status != store.StepDone || entry.Step == statesMovedStep || entry.Step == definitionStep {
			continue
		}
		if err := tx.DeleteJournalEntry(executionID, entry.Step); err != nil {
			return err
		}
	}
	return nil
}

// MovedStates reports whether an execution changed any instance's state, which
// makes the journals of earlier ones untrue.
func MovedStates(journal []store.JournalEntry) bool {
	for _, entry := range journal {
		if entry.Step == statesMovedStep {
			return true
		}
	}
	return false
}

// InDoubt returns the steps that began and were never seen to end. Of those,
// unsafe are the ones whose plugin cannot promise that a second run is harmless.
func InDoubt(journal []store.JournalEntry, available deploy.Plugins) (all, unsafe []string) {
	for _, entry := range journal {
		if entry.Status != store.StepRunning {
			continue
		}
		all = append(all, entry.Step)
		if plugin, _ := available.Find(entry.Note); !plugin.Repeatable {
			unsafe = append(unsafe, entry.Step)
		}
	}
	return all, unsafe
}

// SplitStep returns the instance of an operation's step, and the operation with any link, whatever its phase.
func SplitStep(step string) (instanceID, operation string) {
	instanceID, operation, _ = strings.Cut(step, " ")
	if at := strings.LastIndex(operation, " in "); at >= 0 {
		operation = operation[:at]
	}
	return instanceID, operation
}

func (r *Run) note(entry store.JournalEntry) error {
	return r.recorder.commit(func(tx *store.Tx) error { return tx.PutJournalEntry(r.Execution.ID, entry) })
}

// Once runs a part of a workflow, unless an attempt that this one resumes completed it.
func (r *Run) Once(name string, part func() error) error {
	if r.earlier[name].Status == store.StepDone {
		return nil
	}
	if err := part(); err != nil {
		return err
	}
	return r.note(store.JournalEntry{Step: name, Status: store.StepDone})
}

// Recall returns what an attempt that this one resumes gave to [Run.SaveDecision].
func (r *Run) Recall(name string) string { return r.earlier[name].Note }

// SaveDecision is [Run.SaveDeployment] with a note, stored at the same moment, for a resume to find.
func (r *Run) SaveDecision(name, note string) error {
	if r.Options.DryRun {
		return nil
	}
	return r.recorder.commit(func(tx *store.Tx) error {
		if err := r.Deployment.Save(tx); err != nil {
			return err
		}
		return tx.PutJournalEntry(r.Execution.ID, store.JournalEntry{Step: name, Status: store.StepDone, Note: note})
	})
}
