package main

import (
	"context"
	"time"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/store"
)

// service is what commands call: the engine itself, or the client of a server.
// The engine documents the methods.
type service interface {
	blueprintService
	deploymentService
	nodeService
	executionService
	scheduleService
	secretService
	stateService
	namedStateService
	tokenService
	Status() (engine.Status, error)
}

// homeService is the service of a store that this process has open.
type homeService struct {
	*engine.Engine
	tokenService
}

type tokenService interface {
	CreateToken(grant access.Grant) (access.Token, error)
	Tokens() ([]access.Token, error)
	RevokeToken(name string) error
	AuditEntries(last int) ([]access.AuditEntry, error)
}

type blueprintService interface {
	Upload(ctx context.Context, request engine.Upload) (engine.Blueprint, error)
	Blueprint(id string) (engine.Blueprint, error)
	Blueprints() ([]engine.Blueprint, error)
	BlueprintInputs(id string) ([]engine.Parameter, error)
	DeleteBlueprint(id string, force bool) error
}

type deploymentService interface {
	CreateDeployment(ctx context.Context, target engine.Target) (engine.Deployment, blueprint.Diagnostics, error)
	SetInputs(ctx context.Context, id string, inputs blueprint.Given) (engine.Deployment, blueprint.Diagnostics, error)
	Deployments(blueprintID string) ([]engine.Deployment, error)
	Inputs(id string, visibility engine.Visibility) (value.Value, error)
	Outputs(id string, visibility engine.Visibility) (value.Value, error)
	Capabilities(id string, visibility engine.Visibility) (value.Value, error)
	Workflows(deploymentID string) ([]engine.Workflow, error)
	DeleteDeployment(id string, how engine.Deletion) error
}

type nodeService interface {
	Nodes(deploymentID string, visibility engine.Visibility) ([]engine.Node, error)
	Graph(deploymentID string) ([]deploy.Vertex, error)
	RenameNode(deploymentID, from, to string) error
	ReleaseNode(deploymentID, node string) error
	NodeInstances(deploymentID, nodeID string) ([]engine.NodeInstance, error)
	NodeInstance(id string, visibility engine.Visibility) (engine.NodeInstance, error)
	EditRuntime(id string, edit engine.RuntimeEdit) error
	Resources(query engine.ResourceQuery) ([]engine.Resource, error)
}

type executionService interface {
	Perform(ctx context.Context, order engine.Order, control engine.Control) []engine.Outcome
	Executions(listing engine.ExecutionListing) ([]engine.Execution, error)
	Execution(c engine.Choice, visibility engine.Visibility) (engine.Execution, error)
	Events(ctx context.Context, execution engine.Execution, follow bool, each func(store.Event)) error
	CollectExecutions(before time.Time) (engine.Collected, error)
	Cancel(c engine.Choice, level store.Status) (engine.Execution, error)
}

type secretService interface {
	SetSecret(change engine.SecretChange) error
	Secret(key string) (engine.Secret, error)
	Secrets() ([]engine.Secret, error)
	DeleteSecret(key string) error
}

type stateService interface {
	StateVersions(deploymentID, node string) ([]engine.StateVersion, error)
	KeptState(deploymentID, node string, version int64) ([]byte, error)
}
