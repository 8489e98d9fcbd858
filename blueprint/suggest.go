package blueprint

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// Suggest returns `did you mean "x"?` for the known name that is closest, or "" if none is close.
func Suggest(name string, known []string) string { return suggest(name, slices.Values(known)) }

func suggest(name string, known iter.Seq[string]) string {
	const longest = 200
	if len(name) > longest {
		return ""
	}
	best, least := "", min(max(2, len(name)/3), 4, len(name)-1)+1
	for candidate := range known {
		distance := least + 1
		switch {
		case strings.EqualFold(name, candidate):
			distance = 0
		case strings.HasSuffix(candidate, "."+name) || strings.HasSuffix(candidate, namespaceMark+name):
			distance = 1
		case max(len(name)-len(candidate), len(candidate)-len(name)) <= least:
			distance = levenshtein.Distance(name, candidate, nil)
		}
		if distance < least || distance == least && candidate < best {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", best)
}

// choose hints at the closest of a few choices, or else lists them.
func choose(name string, choices []string) string {
	const mostListed = 30
	if hint := Suggest(name, choices); hint != "" || len(choices) == 0 || len(choices) > mostListed {
		return hint
	}
	return "the choices are " + strings.Join(choices, ", ")
}
