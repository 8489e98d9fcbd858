package terraform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/config"
)

// droppedVariables returns the variables that plain Terraform would take from the caller's environment, and that nothing else sets.
func (s *session) droppedVariables() (dropped []string) {
	w := s.work
	for _, v := range w.config.Variables {
		isSet := func(entry string) bool { return strings.HasPrefix(entry, "TF_VAR_"+v.Name+"=") }
		if _, given := w.settings.Variables.Lookup(v.Name); !given && slices.ContainsFunc(s.Environ, isSet) && !slices.ContainsFunc(w.settings.Environment, isSet) {
			dropped = append(dropped, v.Name)
		}
	}
	if len(dropped) == 0 {
		return nil
	}
	// A file beats the environment in Terraform too.
	inFiles := w.config.AutomaticVariables(w.tree.FS(s.op.Keeper))
	for _, file := range w.VariableFiles {
		inFiles = append(inFiles, config.VariablesIn(file.Name, []byte(file.Text))...)
	}
	return slices.DeleteFunc(dropped, func(name string) bool { return slices.Contains(inFiles, name) })
}

func describeDropped(name string) string {
	return fmt.Sprintf("TF_VAR_%s of the caller's environment is not passed on; to use it, set the variable to {get_env: TF_VAR_%[1]s}", name)
}

func (s *session) warnOfDroppedVariables() {
	for _, name := range s.droppedVariables() {
		s.op.Log(plugins.Warn, describeDropped(name))
	}
}

// refuseDroppedVariables keeps a default from being applied where the caller seems to mean another value.
func (s *session) refuseDroppedVariables() error {
	if dropped := s.droppedVariables(); len(dropped) > 0 {
		return plugins.Finalf("%s, or to apply the module's default, unset it", describeDropped(dropped[0]))
	}
	return nil
}
