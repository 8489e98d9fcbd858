package console

import (
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// look is how a status is shown: never by its colour alone.
type look struct{ Tone, Icon, Word string }

func running(word string) look { return look{"busy", "turn", word} }

var (
	awaitsApproval = look{"warn", "ask", "Needs approval"}
	failedLook     = look{"bad", "cross", "Failed"}
)

func conditionLook(condition engine.Condition) look {
	switch condition {
	case engine.InSync:
		return look{"ok", "tick", "In sync"}
	case engine.Drifted:
		return look{"warn", "alert", "Drifted"}
	case engine.Desynchronized:
		return look{"moved", "unequal", "Desynchronized"}
	case engine.Uncheckable:
		return look{"bad", "cross", "Check failed"}
	case engine.Installed:
		return look{"calm", "dot", "Installed"}
	case engine.Incomplete:
		return look{"moved", "half", "Partly installed"}
	case engine.Stopped:
		return look{"idle", "stop", "Stopped"}
	}
	return look{"idle", "ring", "Not installed"}
}

func statusLook(status store.Status) look {
	switch status {
	case store.Queued:
		return look{"idle", "clock", "Queued"}
	case store.Started:
		return running("Running")
	case store.Completed:
		return look{"ok", "tick", "Completed"}
	case store.Failed:
		return failedLook
	case store.Cancelled:
		return look{"idle", "stop", "Cancelled"}
	}
	return running("Cancelling")
}

// verdictLook is for what a plan would do to a node, or what a run did or found.
func verdictLook(status run.Status) look {
	switch status {
	case run.Create:
		return look{"ok", "plus", "Create"}
	case run.Change:
		return look{"warn", "unequal", "Change"}
	case run.Destroy:
		return look{"bad", "minus", "Destroy"}
	case run.Unchanged:
		return look{"calm", "dot", "Unchanged"}
	case run.Undecided:
		return look{"moved", "clock", "Waiting"}
	case run.Skipped:
		return look{"idle", "ring", "Skipped"}
	case run.Error:
		return failedLook
	case run.Ran:
		return look{"ok", "tick", "Ran"}
	case run.Adopted:
		return look{"ok", "tick", "Adopted"}
	}
	return conditionLook(engine.Condition(status))
}

// actionLook has a sign, as in a diff, for its icon.
func actionLook(change run.Resource) look {
	switch word := string(change.Action); word {
	case "create":
		return look{"ok", "+", word}
	case "delete":
		return look{"bad", "-", word}
	case "replace":
		return look{"bad", "±", word}
	default:
		return look{"warn", "~", word}
	}
}

func approvalLook(status store.ApprovalStatus) look {
	switch status {
	case store.Approved:
		return look{"ok", "tick", "Approved"}
	case store.Declined:
		return look{"bad", "cross", "Declined"}
	case store.Withdrawn:
		return look{"idle", "ring", "Withdrawn"}
	}
	return awaitsApproval
}

// spanLook is for one attempt at an operation, in an execution that may have ended without it.
func spanLook(span engine.Span, active bool) look {
	switch {
	case span.Outcome == run.TaskSucceeded:
		return look{"ok", "tick", "Done"}
	case span.Outcome == run.TaskFailed:
		return failedLook
	case span.Outcome == run.TaskRescheduled:
		return look{"warn", "clock", "To be retried"}
	case active:
		return running(deploy.ShortName(span.Operation))
	}
	return look{"bad", "ask", "In doubt"}
}

func eventTone(event store.Event) string {
	switch {
	case event.Level == "error" || event.Kind == run.TaskFailed || event.Kind == run.WorkflowFailed:
		return "bad"
	case event.Level == "warning" || event.Kind == run.TaskRescheduled:
		return "warn"
	case event.Kind == run.TaskStarted || event.Kind == run.TaskSucceeded:
		return "calm"
	}
	return ""
}
