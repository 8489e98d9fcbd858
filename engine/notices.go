package engine

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/timetable"
	"github.com/terrace/terrace/store"
)

// keptChecks bounds the executions that one watch leaves in the store.
const keptChecks = 100

// Notice is news for a webhook. It is made of names and statuses, and so holds no secret: not even an error's text.
// It is a stored format.
type Notice struct {
	Text string `json:"text"`
	// Event is "status_changed" or "run_failed".
	Event        string         `json:"event"`
	DeploymentID string         `json:"deployment_id"`
	ScheduleID   string         `json:"schedule_id"`
	ExecutionID  string         `json:"execution_id"`
	WorkflowID   string         `json:"workflow_id"`
	Status       store.Status   `json:"status"`
	Time         Time           `json:"time"`
	Nodes        []StatusChange `json:"nodes"`
}

// StatusChange is what a check has found to be new of one instance.
type StatusChange struct {
	NodeID     string `json:"node_id"`
	InstanceID string `json:"instance_id"`
	From       string `json:"from"`
	To         string `json:"to"`
	Repaired   bool   `json:"repaired"`
}

// TakeNotice lets schedules learn from the first few executions that have ended since it was last called, by any
// server, and stores what their webhooks are to hear for [Engine.Deliver]. An error does not hold up the rest.
func (e *Engine) TakeNotice(limit int) error {
	executions, err := e.store.UnnoticedExecutions(limit)
	for _, execution := range executions {
		if failure := e.notice(execution); failure != nil && !errors.Is(failure, store.ErrScheduleChanged) {
			err = errors.Join(err, fmt.Errorf("execution %s: %w", execution.ID, failure))
		}
	}
	return err
}

func (e *Engine) notice(x store.Execution) error {
	entries, err := timetable.Read(e.store.Schedules(x.DeploymentID))
	if err != nil {
		return err
	}
	byWebhook := map[string]json.RawMessage{}
	var own *timetable.Entry
	var superseded string
	for _, entry := range entries {
		n := Notice{
			DeploymentID: x.DeploymentID, ScheduleID: entry.ID, ExecutionID: x.ID, WorkflowID: x.WorkflowID,
			Status: x.Status, Time: Time(x.EndedAt), Nodes: []StatusChange{},
		}
		switch {
		case x.EndedAt.Before(entry.CreatedAt):
		case entry.ID == x.ScheduleID && x.Routine():
			own, superseded = &entry, entry.Findings.Uneventful
			if x.Status == store.Cancelled {
				entry.RetrySoon(x.EndedAt)
			}
			if err := e.compareFindings(&entry.Findings, x, &n); err != nil {
				return err
			}
		case x.Status == store.Failed && (entry.ID == x.ScheduleID || entry.IsWatch() && !entry.Disabled):
			n.fail(x)
		}
		if entry.ID == x.ScheduleID && entry.StopOnFail && n.Event != "" && x.Status == store.Failed {
			own, entry.Disabled, entry.Note = &entry, true, "disabled, because execution "+x.ID+" failed"
		}
		if n.Event != "" && entry.Webhook != "" && byWebhook[entry.Webhook] == nil {
			byWebhook[entry.Webhook], _ = json.Marshal(n) // names and times always encode
		}
	}
	return e.store.Write(func(tx *store.Tx) error {
		for _, message := range byWebhook {
			if err := tx.AddNotice(x.DeploymentID, message); err != nil {
				return err
			}
		}
		if err := tx.NoticeExecution(x); err != nil || own == nil {
			return err
		}
		if err := own.Save(tx); err != nil || !x.Routine() {
			return err
		}
		return tx.DeleteChecks(x.DeploymentID, superseded, keptChecks)
	})
}

func (n *Notice) fail(x store.Execution) {
	n.Event, n.Text = "run_failed", x.DeploymentID+": "+x.WorkflowID+" failed"+reasonHint(x)
}

// compareFindings brings a watch's findings up to date with a check, and fills in the notice if there is news.
func (e *Engine) compareFindings(findings *timetable.Findings, check store.Execution, n *Notice) error {
	findings.Uneventful = check.ID
	instances, err := e.store.Instances(check.DeploymentID)
	if err != nil {
		return err
	}
	statuses, words := map[string]string{}, []string{}
	for _, i := range instances {
		was, found := findings.Statuses[i.ID], i.System.Get(deploy.DriftProperty)
		repaired := found.Get(deploy.RepairedKey).Text() == check.ID
		// An apply clears a node's status, and a check that gave way may have got through only half of its work.
		is := found.Get("status").Text()
		switch {
		case is == "" && repaired:
			is = string(run.InSync)
		case is == "" || check.Status == store.Cancelled && !repaired:
			is = was
		}
		statuses[i.ID] = is
		if repaired || is != was && (was != "" || is != string(run.InSync)) {
			change := StatusChange{NodeID: i.NodeID, InstanceID: i.ID, From: was, To: is, Repaired: repaired}
			n.Nodes, words = append(n.Nodes, change), append(words, change.String())
		}
	}
	failed := check.Status == store.Failed
	switch {
	case len(words) > 0:
		n.Event, n.Text = "status_changed", check.DeploymentID+": "+run.Enumerate(words)
		if failed {
			n.Text += "; the check failed" + reasonHint(check)
		}
	case failed && !findings.Failing:
		n.fail(check)
	}
	if findings.Statuses = statuses; check.Status != store.Cancelled {
		findings.Failing = failed
	}
	if n.Event != "" {
		findings.Uneventful = ""
	}
	return nil
}

func reasonHint(x store.Execution) string {
	return "; for the reason, run: terrace executions get " + x.ID
}

func (c StatusChange) String() string {
	switch {
	case c.Repaired:
		return fmt.Sprintf("%s had drifted, was repaired and is %s", c.NodeID, c.To)
	case c.From == "":
		return fmt.Sprintf("%s is %s", c.NodeID, c.To)
	}
	return fmt.Sprintf("%s went from %s to %s", c.NodeID, c.From, c.To)
}
