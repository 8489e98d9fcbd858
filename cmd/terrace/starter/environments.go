package starter

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/plugins/terraform"
)

// environments returns the names by which the modules' workspaces and files most often differ. One name alone is no pattern.
func environments(modules []terraform.RootModule) (best []string) {
	votes, most := map[string]int{}, 0
	for _, module := range modules {
		for _, names := range [][]string{module.Workspaces, differences(variablesFiles(module)), differences(module.BackendFiles)} {
			if !areEnvironments(names) {
				continue
			}
			names = slices.Sorted(slices.Values(names))
			key := strings.Join(names, "/")
			if votes[key]++; votes[key] > most || votes[key] == most && len(names) > len(best) {
				best, most = names, votes[key]
			}
		}
	}
	return best
}

func variablesFiles(module terraform.RootModule) []string {
	return slices.Sorted(maps.Keys(module.VariablesFiles))
}

// differences returns the one part of each path, between slashes and dots, in which the paths differ.
func differences(paths []string) (names []string) {
	var split [][]string
	for _, path := range paths {
		split = append(split, strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '.' }))
	}
	if len(split) < 2 || slices.ContainsFunc(split, func(parts []string) bool { return len(parts) != len(split[0]) }) {
		return nil
	}
	for at, first := range split[0] {
		if !slices.ContainsFunc(split, func(parts []string) bool { return parts[at] != first }) {
			continue
		}
		if names != nil {
			return nil
		}
		for _, parts := range split {
			names = append(names, parts[at])
		}
	}
	return names
}

// areEnvironments is false where a name suggests a file that is given along with another, as common or prod-secrets does.
func areEnvironments(names []string) bool {
	layer := regexp.MustCompile(`(?i)(^|[-_])(all|base|common|defaults?|globals?|secrets?|shared|terraform)$`)
	return len(names) > 1 && !slices.ContainsFunc(names, func(name string) bool {
		extends := func(other string) bool {
			return strings.HasPrefix(other, name+"-") || strings.HasPrefix(other, name+"_")
		}
		return deploy.CheckID("deployment", name) != nil || layer.MatchString(name) || slices.ContainsFunc(names, extends)
	})
}

// byDeployment returns a function that picks a deployment's own among paths, and the environments that have none.
// It returns "" unless the paths differ in nothing but an environment's name.
func byDeployment(paths, environments []string) (function string, lacking []string) {
	if len(paths) == 0 {
		return "", nil
	}
	for _, name := range environments {
		whole := regexp.MustCompile(`(?:^|[-_./])(` + regexp.QuoteMeta(name) + `)[-_./]`)
		for _, match := range whole.FindAllStringSubmatchIndex(paths[0], -1) {
			before, after := paths[0][:match[2]], paths[0][match[3]:]
			lacking = slices.DeleteFunc(slices.Clone(environments), func(name string) bool { return slices.Contains(paths, before+name+after) })
			if len(environments)-len(lacking) == len(paths) {
				return aroundID(before, after), lacking
			}
		}
	}
	return "", nil
}

// aroundID writes the function that puts a deployment's id between two texts.
func aroundID(before, after string) string {
	text := "deployment.id + " + value.String(after).String()
	if before != "" {
		text = value.String(before).String() + " + " + text
	}
	return "{expr: '" + strings.ReplaceAll(text, "'", "''") + "'}"
}
