package script

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// fields builds a map.
type fields map[string]value.Value

func (f fields) value() value.Value {
	entries := make([]value.Entry, 0, len(f))
	for key, item := range f {
		entries = append(entries, value.Entry{Key: key, Value: item})
	}
	slices.SortFunc(entries, func(a, b value.Entry) int { return strings.Compare(a.Key, b.Key) })
	return value.Map(entries...)
}

// describe returns the data of the ctx object, for the command, Python and templates alike.
func (s *session) describe() value.Value {
	execution, op := s.runner.execution, s.op
	common := fields{
		"deployment":   fields{"id": value.String(execution.DeploymentID)}.value(),
		"blueprint":    fields{"id": value.String(execution.BlueprintID)}.value(),
		"execution_id": value.String(execution.ID),
		"workflow_id":  value.String(execution.WorkflowID),
		"tenant_name":  value.String("default_tenant"),
		"operation": fields{
			"name": value.String(op.Name), "retry_number": value.Int(op.RetryNumber), "max_retries": value.Int(op.MaxRetries),
		}.value(),
	}
	if op.Source == nil {
		common["type"] = value.String("node-instance")
		return value.Merge(common.value(), describeInstance(op.Instance))
	}
	common["type"] = value.String("relationship-instance")
	common["source"], common["target"] = describeInstance(op.Source), describeInstance(op.Target)
	return common.value()
}

func describeInstance(instance *plugins.Instance) value.Value {
	var hostIP, nodeType value.Value
	if instance.HostIP != "" {
		hostIP = value.String(instance.HostIP)
	}
	types := value.Strings(instance.Types...)
	nodeType, _ = types.Index(-1)
	return fields{
		"node": fields{
			"id": value.String(instance.NodeID), "name": value.String(instance.NodeID),
			"type": nodeType, "type_hierarchy": types, "properties": orEmpty(instance.Properties),
		}.value(),
		"instance": fields{
			"id": value.String(instance.ID), "index": value.Int(instance.Index),
			"host_ip": hostIP, "runtime_properties": orEmpty(instance.Runtime),
		}.value(),
	}.value()
}

func orEmpty(properties value.Value) value.Value {
	if properties.IsNull() {
		return value.Map()
	}
	return properties
}

// instanceAt returns the instance that a path into the ctx object is about.
func (s *session) instanceAt(path string) *plugins.Instance {
	switch first, _, _ := strings.Cut(path, " "); first {
	case "source":
		return s.op.Source
	case "target":
		return s.op.Target
	}
	return s.op.Instance
}

// call is the arguments of a request that have not been used yet.
type call struct {
	args []value.Value
	dir  string
	// path is the names walked so far, with spaces between.
	path string
}

// walk steps into the ctx object, one argument at a time, until it meets a function or properties.
func (s *session) walk(ctx context.Context, c call) (value.Value, error) {
	for current := s.describe(); ; {
		if len(c.args) == 0 {
			return known(current, s.instanceAt(c.path))
		}
		name := strings.ReplaceAll(c.args[0].Text(), "-", "_")
		parent := c.path
		c.args, c.path = c.args[1:], strings.TrimSpace(parent+" "+name)
		if function := s.function(ctx, c.path); function != nil {
			return function(c)
		}
		next, found := current.Lookup(name)
		switch {
		case !found:
			return value.Null(), s.noAttribute(parent, name, current)
		case name == "properties" || name == "runtime_properties":
			return access(s.instanceAt(c.path), name == "runtime_properties", c.args)
		}
		current = next
	}
}

func (s *session) noAttribute(parent, name string, object value.Value) error {
	switch {
	case parent == "" && (name == "node" || name == "instance"):
		return fmt.Errorf("a relationship operation has no %s of its own; use source %[1]s or target %[1]s", name)
	case parent == "" && (name == "source" || name == "target"):
		return fmt.Errorf("only a relationship operation has a %s; use node or instance", name)
	case parent == "" || object.Len() == 0:
		return fmt.Errorf("%q is unknown; see ctx --help", strings.TrimSpace(parent+" "+name))
	}
	return fmt.Errorf("%s has no %q; it has %s", parent, name, strings.Join(object.Keys(), ", "))
}

// function returns the function at a path, or nil.
func (s *session) function(ctx context.Context, path string) func(call) (value.Value, error) {
	switch path {
	case "logger":
		return s.logMessage
	case "download_resource", "download_resource_and_render", "get_resource", "get_resource_and_render":
		return func(c call) (value.Value, error) { return s.resource(ctx, c) }
	case "abort_operation":
		return s.outcome.abort
	case "retry_operation":
		return s.outcome.retry
	case "operation retry":
		return s.outcome.retryAfterwards
	case "returns":
		return s.outcome.returns
	case "instance update", "source instance update", "target instance update":
		return s.update
	// The rest serve the Python package.
	case "_describe":
		return s.describeForPython
	case "_raised":
		return s.outcome.raised
	case "_secrets":
		return s.secrets
	}
	return nil
}

// bind matches arguments to parameter names; a final map holds keyword arguments.
func (c call) bind(names ...string) (value.Value, error) {
	args, bound := c.args, value.Map()
	if last := len(args) - 1; last >= 0 && args[last].Kind() == value.KindMap {
		args, bound = args[:last], args[last]
	}
	unknown := bound.Without(names...)
	if len(args) > len(names) || unknown.Len() > 0 {
		return bound, fmt.Errorf("%s takes only the arguments %s", c.path, strings.Join(names, ", "))
	}
	for i, arg := range args {
		bound = bound.With(names[i], arg)
	}
	return bound, nil
}

func (s *session) logMessage(c call) (value.Value, error) {
	levels := map[string]plugins.Level{
		"debug": plugins.Debug, "info": plugins.Info, "warn": plugins.Warn, "warning": plugins.Warn,
		"error": plugins.Failure, "critical": plugins.Failure, "exception": plugins.Failure,
	}
	if len(c.args) == 0 || levels[c.args[0].Text()] == "" {
		return value.Null(), fmt.Errorf("%s needs a level: debug, info, warning or error", c.path)
	}
	var words []string
	for _, word := range c.args[1:] {
		words = append(words, variableText(word))
	}
	s.log(levels[c.args[0].Text()], strings.Join(words, " "))
	return value.Null(), nil
}

// unresolvedKey makes a map stand for a value that failed to evaluate; it holds the reason.
const unresolvedKey = "\x00unresolved"

func (s *session) describeForPython(call) (value.Value, error) {
	marked := func(path string, object value.Value) value.Value {
		return object.Transform(func(part value.Value) value.Value {
			if part.IsUnknown() {
				return fields{unresolvedKey: value.String(unresolved(s.instanceAt(path)).Error())}.value()
			}
			return part
		})
	}
	described := s.describe()
	for name, object := range described.Entries() {
		described = described.With(name, marked(name, object))
	}
	return fields{"ctx": described, "parameters": parameters(s.op.Inputs)}.value(), nil
}
