package deploy

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// The one tenant and the one user of a store.
const (
	Tenant = "default_tenant"
	User   = "admin"
)

// Scope says where a term stands, and what it may see.
type Scope struct {
	// Definition is the term's own; nil means the deployment's.
	Definition           *Definition
	Self, Source, Target *View
	// Parameters and Settled are those of [blueprint.Scope].
	Parameters value.Value
	Settled    []string
	// Runtime, if set, stands in for instances' stored runtime properties.
	Runtime func(*Instance) value.Value
	// RecordReads makes a capability that is read count as a dependency.
	RecordReads bool
	// Blind hides secrets, the environment and other deployments.
	Blind bool
	// Symbolic is Blind, but marks with [plugins.Ambient] what stands in for a secret or a variable.
	Symbolic bool

	// reading lists the capabilities whose evaluation led here.
	reading []string
}

// Evaluate resolves a term. With an error, it still returns what it could resolve.
func (d *Deployment) Evaluate(term blueprint.Term, scope Scope) (value.Value, error) {
	if scope.Definition == nil {
		scope.Definition = d.Definition
	}
	at := blueprint.Scope{Self: place(scope.Self), Source: place(scope.Source), Target: place(scope.Target), Parameters: scope.Parameters, Settled: scope.Settled}
	return scope.Definition.Bound.Evaluate(term, at, world{d, scope})
}

func place(view *View) *blueprint.Instance {
	if view == nil {
		return nil
	}
	return &view.Place
}

// world is what functions can read at run time.
type world struct {
	d     *Deployment
	scope Scope
}

func (w world) Instances(node string) []*blueprint.Instance {
	var places []*blueprint.Instance
	for _, i := range w.d.instancesOf(node, w.scope.Definition) {
		// The instance may have another node id by now than the term knows it by.
		known := i.Current().Place
		known.Node = node
		places = append(places, &known)
	}
	return places
}

func (w world) RuntimeProperties(instanceID string) value.Value {
	i := w.d.byID[instanceID]
	switch {
	case i == nil:
		return value.Map()
	case w.scope.Runtime != nil:
		return w.scope.Runtime(i)
	}
	return i.Facts().Runtime
}

func (w world) Secret(name string) (value.Value, error) {
	if w.scope.Blind {
		return value.String(name), nil
	}
	if w.scope.Symbolic {
		return value.String(plugins.Ambient + "secret " + name), nil
	}
	if borrowed := w.d.catalog.Borrowed; borrowed.Offers(name) {
		return borrowed.Get(name)
	}
	secret, err := w.d.catalog.Store.Secret(name)
	return secret.Value, err
}

func (w world) Env(name string) (string, bool) {
	if w.scope.Blind {
		return name, true
	}
	if w.scope.Symbolic {
		return plugins.Ambient + "variable " + name, true
	}
	return os.LookupEnv(name)
}

func (w world) Capability(deploymentID, name string) (value.Value, error) {
	if w.scope.Blind || w.scope.Symbolic {
		return value.Unknown(), nil
	}
	reading := append(slices.Clone(w.scope.reading), deploymentID+"."+name)
	if at := slices.Index(w.scope.reading, deploymentID+"."+name); at >= 0 {
		return value.Null(), fmt.Errorf("capabilities read each other in a loop: %s", strings.Join(reading[at:], " -> "))
	}
	find := w.d.Providers
	if find == nil {
		find = w.d.catalog.Load
	}
	provider, err := find(deploymentID)
	if err != nil {
		return value.Null(), err
	}
	if w.scope.RecordReads && deploymentID != w.d.ID {
		err := w.d.catalog.Store.Write(func(tx *store.Tx) error { return tx.AddDependency(w.d.ID, capabilityCause, deploymentID) })
		if err != nil {
			return value.Null(), err
		}
	}
	return provider.capability(name, reading)
}

func (w world) Labels(key string) []string {
	var values []string
	for _, label := range w.d.Labels {
		if label.Key == key {
			values = append(values, label.Value)
		}
	}
	return values
}

func (w world) GroupMembers(group string) ([]string, error) {
	members, err := w.d.catalog.Store.Labelled(GroupLabel, group)
	if err == nil && len(members) == 0 {
		err = fmt.Errorf("no deployment has the label %s:%s", GroupLabel, group)
	}
	return members, err
}

func (w world) Consumers() ([]blueprint.Consumer, error) {
	ids, err := w.d.catalog.Store.Consumers(w.d.ID)
	if err != nil {
		return nil, err
	}
	ids = append(ids, w.Labels(consumerLabel)...)
	slices.Sort(ids)
	var consumers []blueprint.Consumer
	for _, id := range slices.Compact(ids) {
		consumer, err := w.d.catalog.Store.Deployment(id)
		if err != nil && !store.IsNotFound(err) {
			return nil, err
		}
		consumers = append(consumers, blueprint.Consumer{ID: id, Name: consumer.DisplayName})
	}
	return consumers, nil
}

func (w world) Deployment() blueprint.DeploymentInfo {
	return blueprint.DeploymentInfo{ID: w.d.ID, Name: w.d.DisplayName, Blueprint: w.d.BlueprintID, Owner: User, Tenant: Tenant}
}
