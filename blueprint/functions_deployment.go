package blueprint

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
)

// readDeployment applies a function that reads something outside the blueprint's nodes.
func (e *evaluator) readDeployment(function string, arguments []value.Value) (value.Value, error) {
	first, rest := arguments[0].Text(), arguments[1:]
	switch function {
	case "get_secret":
		return e.secret(first, rest)
	case "get_env":
		text, ok := e.runtime.Env(first)
		if !ok {
			return value.Null(), problemf("export it where the run happens, which through a server is the server; a secret can come from your side",
				"the environment variable %s is not set", first)
		}
		return value.String(text).Sensitive(), nil
	case "get_capability":
		return e.capability(first, rest[0], rest[1:])
	case "get_environment_capability":
		parents := e.runtime.Labels("csys-obj-parent")
		if len(parents) == 0 {
			return value.Null(), problemf("name it with the label csys-obj-parent", "the deployment has no parent to read capability %q from", first)
		}
		return e.capability(parents[0], arguments[0], rest)
	case "get_group_capability":
		return e.groupCapability(first, rest[0], rest[1:])
	case "get_label":
		return e.label(first, rest)
	case "get_consumers":
		return e.consumers(first)
	}
	info := e.runtime.Deployment()
	if first == "tenant" {
		return value.String(info.Tenant), nil
	}
	return value.String(map[string]string{"id": info.ID, "name": info.Name, "blueprint": info.Blueprint, "owner": info.Owner}[rest[0].Text()]), nil
}

func (e *evaluator) secret(name string, path []value.Value) (value.Value, error) {
	v, err := e.runtime.Secret(name)
	if err != nil {
		return v, err
	}
	if len(path) > 0 && v.Kind() == value.KindString {
		// The parser's own error would quote the secret.
		if v, err = value.ParseJSON([]byte(v.Text())); err != nil {
			return v, problemf("a path can only be taken from JSON", "secret %q is not JSON", name)
		}
	}
	return walk("secret "+strconv.Quote(name), v.Sensitive(), path)
}

func (e *evaluator) capability(deployment string, name value.Value, path []value.Value) (value.Value, error) {
	v, err := e.runtime.Capability(deployment, name.Text())
	if err != nil {
		return v, err
	}
	return walk(fmt.Sprintf("capability %s of deployment %q", name, deployment), v, path)
}

func (e *evaluator) groupCapability(group string, names value.Value, path []value.Value) (value.Value, error) {
	deployments, err := e.runtime.GroupMembers(group)
	if err != nil {
		return value.Null(), err
	}
	name, byDeployment := strings.CutPrefix(names.Text(), "deployment_id:")
	if byDeployment {
		names = value.String(name)
	}
	entries := make([]value.Entry, len(deployments))
	for at, deployment := range deployments {
		var found []value.Value
		for _, name := range asList(names) {
			v, err := e.capability(deployment, name, path)
			if err != nil {
				return v, err
			}
			found = append(found, v)
		}
		entries[at] = value.Entry{Key: deployment, Value: value.List(found...)}
		if names.Kind() != value.KindList {
			entries[at].Value = found[0]
		}
	}
	if byDeployment {
		return value.Map(entries...), nil
	}
	return value.List(mapped(entries, func(entry value.Entry) value.Value { return entry.Value })...), nil
}

func (e *evaluator) label(key string, index []value.Value) (value.Value, error) {
	values := value.Strings(e.runtime.Labels(key)...)
	if values.Len() == 0 {
		return value.Null(), problemf("", "the deployment has no label %q", key)
	}
	return walk("label "+strconv.Quote(key), values, mapped(index, func(step value.Value) value.Value {
		at, _ := strconv.Atoi(step.Text()) // checkShape has seen that it is a number
		return value.Int(at)
	}))
}

func (e *evaluator) consumers(what string) (value.Value, error) {
	consumers, err := e.runtime.Consumers()
	switch what {
	case "ids":
		return value.Strings(mapped(consumers, func(c Consumer) string { return c.ID })...), err
	case "names":
		return value.Strings(mapped(consumers, func(c Consumer) string { return c.Name })...), err
	}
	return value.Int(len(consumers)), err
}
