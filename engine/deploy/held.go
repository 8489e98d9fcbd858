package deploy

import (
	"fmt"
	"maps"

	"github.com/terrace/terrace/store"
)

// MaxNesting ends a blueprint that is, at some depth, its own component.
const MaxNesting = 16

// ErrNestedTooDeep is the refusal past [MaxNesting].
var ErrNestedTooDeep = fmt.Errorf("components are nested more than %d deep; see whether a blueprint is its own component", MaxNesting)

// HasChild reports whether the instance is one that owns a deployment, or will.
func (i *Instance) HasChild() bool { return i.Current().Traits.Child != nil }

// ChildID is the id of the deployment that a component is attached to, or "".
func (i *Instance) ChildID() string { return i.Facts().Runtime.Get("deployment", "id").Text() }

// Held returns, by paths such as "part/db", the stored instances of a component's child, at any depth.
func (d *Deployment) Held(i *Instance) (map[string]*Instance, error) { return d.held(i, i.NodeID) }

func (d *Deployment) held(i *Instance, path string) (map[string]*Instance, error) {
	if !i.HasChild() || !i.Facts().Live {
		return nil, nil
	}
	child, err := d.catalog.Load(i.ChildID())
	if store.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	held := map[string]*Instance{}
	for _, inner := range child.Instances {
		below, err := child.held(inner, path+"/"+inner.NodeID)
		if err != nil {
			return nil, err
		}
		held[path+"/"+inner.NodeID] = inner
		maps.Copy(held, below)
	}
	return held, nil
}
