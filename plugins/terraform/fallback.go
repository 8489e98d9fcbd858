package terraform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/config"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

// This file keeps a variable's default from being applied where its user plainly means another value.

// unsetVariables returns those of the module's variables that pass a test, and that nothing sets.
func (s *session) unsetVariables(test func(name string) bool) (unset []string) {
	w := s.work
	for _, v := range w.config.Variables {
		if _, given := w.settings.Variables.Lookup(v.Name); !given && !setsVariable(w.settings.Environment, v.Name) && test(v.Name) {
			unset = append(unset, v.Name)
		}
	}
	if len(unset) == 0 {
		return nil
	}
	inFiles := w.config.AutomaticVariables(w.tree.FS(s.op.Keeper))
	for _, file := range w.VariableFiles {
		inFiles = append(inFiles, config.VariablesIn(file.Name, []byte(file.Text))...)
	}
	return slices.DeleteFunc(unset, func(name string) bool { return slices.Contains(inFiles, name) })
}

func setsVariable(environment []string, name string) bool {
	return slices.ContainsFunc(environment, func(entry string) bool { return strings.HasPrefix(entry, "TF_VAR_"+name+"=") })
}

// droppedVariables returns the variables that plain Terraform would take from the caller's environment.
func (s *session) droppedVariables() []string {
	return s.unsetVariables(func(name string) bool { return setsVariable(s.Environ, name) })
}

func describeDropped(name string) string {
	return fmt.Sprintf("TF_VAR_%s of the caller's environment is not passed on; to use it, set the variable to {get_env: TF_VAR_%[1]s}", name)
}

func (s *session) warnOfDroppedVariables() {
	for _, name := range s.droppedVariables() {
		s.op.Log(plugins.Warn, describeDropped(name))
	}
}

func (s *session) refuseDroppedVariables() error {
	if dropped := s.droppedVariables(); len(dropped) > 0 {
		return plugins.Finalf("%s, or to apply the module's default, unset it", describeDropped(dropped[0]))
	}
	return nil
}

// resembles reports whether a name is another but for case, one letter or a swap of two. min_size is no slip for max_size.
func resembles(name, other string) bool {
	name, other = strings.ToLower(name), strings.ToLower(other)
	letters := func(text string) []rune { return slices.Sorted(slices.Values([]rune(text))) }
	distance := levenshtein.Distance(name, other, nil)
	return distance < min(2, len(name)) || distance == 2 && slices.Equal(letters(name), letters(other))
}

// refuseMisspeltVariables lets other undeclared variables pass, as Terraform does.
func (s *session) refuseMisspeltVariables() error {
	w := s.work
	for name := range w.settings.Variables.Entries() {
		if w.config.Declares(name) || settings.ForBackend(w.Settings, name) {
			continue
		}
		if meant := s.unsetVariables(func(other string) bool { return resembles(name, other) }); len(meant) > 0 {
			return plugins.Finalf("the module declares no variable %q, and %q would keep its default; mend the name, or remove it", name, meant[0])
		}
	}
	return nil
}
