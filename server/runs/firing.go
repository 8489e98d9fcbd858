package runs

import (
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/store"
)

// Fire begins a schedule's run, unless another server has, and returns at once.
func (m *Manager) Fire(firing engine.Firing) *Run {
	request := Request{Order: firing.Order, Options: firing.Options, Unattended: true}
	promise := func(tx *store.Tx, x store.Execution) error { return (&Run{Request: request}).promise(x)(tx) }
	return m.start(firing.Author, request, func(control engine.Control) []engine.Outcome {
		return []engine.Outcome{m.engine.Fire(firing, promise, control)}
	})
}

// Scheduled returns the deployment of each schedule's run that is under way or queued, less the checks of watches.
func (m *Manager) Scheduled() (deploymentIDs []string) {
	for _, x := range m.executions() {
		if x.ScheduleID != "" && !x.Routine() {
			deploymentIDs = append(deploymentIDs, x.DeploymentID)
		}
	}
	return deploymentIDs
}
