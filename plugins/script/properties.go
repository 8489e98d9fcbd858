package script

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// access reads or writes an instance's node properties or runtime properties.
func access(instance *plugins.Instance, runtime bool, args []value.Value) (value.Value, error) {
	properties := orEmpty(instance.Properties)
	if runtime {
		properties = orEmpty(instance.Runtime)
	}
	if len(args) == 0 {
		return known(properties, instance)
	}
	first := args[0].Text()
	isMethod := (first == "get" || first == "pop") && len(args) > 1
	switch {
	case len(args) > 3 || len(args) == 3 && !isMethod:
		return value.Null(), errors.New("too many arguments; quote a value that has spaces, and join a path with dots")
	case len(args) == 1:
		found, err := readPath(properties, first)
		if err != nil {
			return found, err
		}
		return known(found, instance)
	case first == "get":
		found, err := readPath(properties, args[1].Text())
		if err != nil {
			found, _ = value.List(args...).Index(2)
		}
		return known(found, instance)
	case !runtime:
		return value.Null(), errors.New("node properties are read-only; write to instance runtime-properties")
	case first == "pop":
		return pop(instance, args[1].Text(), args[2:])
	}
	changed, err := writeSteps(properties, stepsIn(properties, first), args[1])
	if err != nil {
		return value.Null(), fmt.Errorf("cannot write %s: %w", first, err)
	}
	instance.Runtime = changed
	return value.Null(), nil
}

// known fails if a part of v could not be evaluated.
func known(v value.Value, instance *plugins.Instance) (value.Value, error) {
	if v.HasUnknown() {
		return value.Null(), unresolved(instance)
	}
	return v, nil
}

func unresolved(instance *plugins.Instance) error {
	if instance.Unresolved == nil {
		return fmt.Errorf("a property of %s is not known yet", instance.NodeID)
	}
	return fmt.Errorf("a property of %s cannot be evaluated: %w", instance.NodeID, instance.Unresolved)
}

func pop(instance *plugins.Instance, key string, fallback []value.Value) (value.Value, error) {
	if found, exists := instance.Runtime.Lookup(key); exists {
		instance.Runtime = instance.Runtime.Without(key)
		return found, nil
	}
	if len(fallback) == 0 {
		return value.Null(), fmt.Errorf("there is no property %s", key)
	}
	return fallback[0], nil
}

// step is a map's key, or else a list's index.
type step struct {
	key     string
	index   int
	isIndex bool
}

// parsePath reads a.b[1].c. Brackets that hold no number are part of a key.
func parsePath(path string) []step {
	var steps []step
	for key := range strings.SplitSeq(path, ".") {
		start := len(steps)
		for open := strings.LastIndex(key, "["); open > 0 && strings.HasSuffix(key, "]"); open = strings.LastIndex(key, "[") {
			index, err := strconv.Atoi(key[open+1 : len(key)-1])
			if err != nil {
				break
			}
			steps, key = append(steps, step{index: index, isIndex: true}), key[:open]
		}
		steps = append(steps, step{key: key})
		slices.Reverse(steps[start:])
	}
	return steps
}

func (s step) into(v value.Value) (value.Value, bool) {
	switch {
	case v.IsUnknown():
		return v, true
	case s.isIndex:
		return v.Index(s.index)
	}
	return v.Lookup(s.key)
}

// stepsIn tries the path as one key first, since Python may have made a key with dots.
func stepsIn(properties value.Value, path string) []step {
	if _, exists := properties.Lookup(path); exists {
		return []step{{key: path}}
	}
	return parsePath(path)
}

func readPath(properties value.Value, path string) (value.Value, error) {
	for _, next := range stepsIn(properties, path) {
		var exists bool
		if properties, exists = next.into(properties); !exists {
			return value.Null(), fmt.Errorf("there is no property %s", path)
		}
	}
	return properties, nil
}

func writeSteps(container value.Value, steps []step, written value.Value) (value.Value, error) {
	if len(steps) == 0 {
		return keepMarks(container, written), nil
	}
	next := steps[0]
	old, exists := next.into(container)
	switch {
	case next.isIndex && !exists:
		return container, fmt.Errorf("there is no item %d", next.index)
	case !next.isIndex && !container.IsNull() && container.Kind() != value.KindMap:
		return container, fmt.Errorf("what would hold %s is %s, not a map", next.key, container.Kind())
	}
	changed, err := writeSteps(old, steps[1:], written)
	if !next.isIndex {
		return container.With(next.key, changed), err
	}
	items := slices.Clone(container.Items())
	items[(next.index+len(items))%len(items)] = changed
	return value.List(items...), err
}

// keepMarks gives the parts of changed that are as in old their sensitive marks,
// which they lost on their way through the script.
func keepMarks(old, changed value.Value) value.Value {
	switch {
	case !old.HasSensitive():
		return changed
	case old.Equal(changed):
		return old
	case changed.Kind() == value.KindMap:
		var entries []value.Entry
		for key, item := range changed.Entries() {
			entries = append(entries, value.Entry{Key: key, Value: keepMarks(old.Get(key), item)})
		}
		return value.Map(entries...)
	case changed.Kind() == value.KindList:
		items := slices.Clone(changed.Items())
		for i := range items {
			before, _ := old.Index(i)
			items[i] = keepMarks(before, items[i])
		}
		return value.List(items...)
	}
	return changed
}

// update takes in the runtime properties that Python changed or deleted.
func (s *session) update(c call) (value.Value, error) {
	args, err := c.bind("changed", "deleted")
	if err != nil {
		return value.Null(), err
	}
	instance := s.instanceAt(c.path)
	if changed, deleted := args.Get("changed"), args.Get("deleted"); changed.Len()+deleted.Len() > 0 {
		instance.Runtime = value.Merge(instance.Runtime.Without(deleted.Texts()...), keepMarks(instance.Runtime, changed))
	}
	return value.Null(), nil
}
