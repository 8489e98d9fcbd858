package engine

import (
	"github.com/terrace/terrace/engine/borrow"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/store"
)

// Caller is someone who uses an engine through a server.
type Caller struct {
	// Name is what their changes are recorded under.
	Name string
	// Repository is what their checkout declares.
	Repository Repository
	// Wary is for someone who may only look. It also masks hidden inputs, and those that a module is
	// yet to be applied with, which may prove to be secret. It reads the store alone, and never runs Terraform.
	Wary bool
}

// For returns a view of the engine that acts for a caller. It needs no closing.
func (e *Engine) For(caller Caller) *Engine {
	view, catalog := *e, *e.catalog
	view.config.Repository, view.store, view.catalog = caller.Repository, e.store.As(caller.Name), &catalog
	catalog.Store, catalog.Borrowed = view.store, borrow.New(caller.Repository.Secrets, e.store.Fingerprint)
	view.wary = caller.Wary
	return &view
}

// Running returns the view of the engine on which an execution runs, so that its components act for the same caller.
func (e *Engine) Running(executionID string) *Engine {
	if found, ok := e.running.Load(executionID); ok {
		return found.(underWay).view
	}
	return e
}

// underWay is a run in this process. Owner is its [Control.Owner].
type underWay struct {
	view       *Engine
	deployment *deploy.Deployment
	owner      string
}

// asOwner returns a deployment as an execution has it in memory, or as one that owns that has. Else it returns nil.
func (e *Engine) asOwner(executionID, deploymentID string) *deploy.Deployment {
	found, ok := e.running.Load(executionID)
	if !ok {
		return nil
	}
	if d := found.(underWay).deployment; d.ID == deploymentID {
		return d
	}
	return e.asOwner(found.(underWay).owner, deploymentID)
}

// Store returns the engine's store, for what a server keeps beside deployments.
func (e *Engine) Store() *store.Store { return e.store }
