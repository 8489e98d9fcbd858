package engine

import (
	"time"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// Condition is how an instance, or a whole deployment, stands against its blueprint.
type Condition string

// The conditions. The first four are what the last drift check found.
const (
	InSync         Condition = Condition(run.InSync)
	Drifted        Condition = Condition(run.Drifted)
	Desynchronized Condition = Condition(run.Desynchronized)
	Uncheckable    Condition = Condition(run.Unchecked)
	// Installed has had no drift check since it was last applied.
	Installed Condition = "installed"
	// Incomplete is part of the way through an install or an uninstall.
	Incomplete Condition = "incomplete"
	Stopped    Condition = "stopped"
	Absent     Condition = "absent"
)

// Conditions lists the conditions, those that most need attention first.
func Conditions() []Condition {
	return []Condition{Uncheckable, Drifted, Desynchronized, Incomplete, Stopped, Absent, InSync, Installed}
}

// conditionOf never lets a clean check hide that an instance is not running.
func conditionOf(state deploy.State, driftStatus string) Condition {
	switch checked := Condition(driftStatus); {
	case checked == Drifted || checked == Uncheckable:
		return checked
	case state.Absent():
		return Absent
	case state == deploy.Stopped:
		return Stopped
	case state != deploy.Started:
		return Incomplete
	case checked != "":
		return checked
	}
	return Installed
}

// Standing is a deployment at a glance.
type Standing struct {
	Deployment
	// Instances counts the instances in each condition.
	Instances map[Condition]int
	// CheckedAt is the time of the latest drift check that still stands.
	CheckedAt time.Time
	// Active holds the executions that have not ended, oldest first, and Last the latest that has.
	// Neither has the checks of a drift watch.
	Active []Summary
	Last   *Summary
}

// Condition returns the condition of the instance that most needs attention.
func (s Standing) Condition() Condition {
	for _, condition := range Conditions() {
		switch {
		case s.Instances[condition] == 0:
		case condition == Absent && len(s.Instances) > 1:
			return Incomplete
		default:
			return condition
		}
	}
	return Absent
}

// Standings returns the standing of one deployment, or of each for "", without loading any.
func (e *Engine) Standings(deploymentID string) ([]Standing, error) {
	deployments, err := e.oneOrAll(deploymentID)
	if err != nil {
		return nil, err
	}
	if err := e.buryDead(deploymentID); err != nil {
		return nil, err
	}
	tallies, err := e.store.Tallies(deploymentID)
	if err != nil {
		return nil, err
	}
	executions, err := e.store.CurrentExecutions(deploymentID)
	standings := convert(deployments, func(d Deployment) Standing { return Standing{Deployment: d, Instances: map[Condition]int{}} })
	byID := make(map[string]*Standing, len(standings))
	for at := range standings {
		byID[standings[at].ID] = &standings[at]
	}
	// A deployment that was made between the readings has no entry.
	for _, tally := range tallies {
		if standing := byID[tally.DeploymentID]; standing != nil {
			standing.count(tally)
		}
	}
	for _, execution := range convert(executions, summaryFrom) {
		switch standing := byID[execution.DeploymentID]; {
		case standing == nil:
		case execution.Status.Active():
			standing.Active = append(standing.Active, execution)
		default:
			standing.Last = &execution
		}
	}
	return standings, err
}

func (e *Engine) oneOrAll(deploymentID string) ([]Deployment, error) {
	if deploymentID == "" {
		return e.Deployments("")
	}
	one, err := e.Deployment(deploymentID)
	return []Deployment{one}, err
}

func (s *Standing) count(tally store.Tally) {
	s.Instances[conditionOf(deploy.State(tally.State), tally.DriftStatus)] += tally.Instances
	if tally.CheckedAt.After(s.CheckedAt) {
		s.CheckedAt = tally.CheckedAt
	}
}
