package terraform

import (
	"fmt"
	"os"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// generatedKey is the runtime property that tells dependents where a module's generated files are stored.
const generatedKey = "generated_files"

func (s *session) publishGenerated() error {
	s.op.Instance.Runtime = s.op.Instance.Runtime.Without(generatedKey)
	generated := s.generated()
	files, err := s.carried(generated, generated.Over)
	if len(workdir.Visible(files, generated.Over.Root).Files) > 0 {
		s.set(generatedKey, value.Map().With("tree", value.String(generated.Tree)).With("root", value.String(generated.Over.Root)))
	}
	return err
}

// borrowFiles puts the files that upstream modules generated back on disk. This
// module may have been handed the path of one, such as a kubeconfig, and those
// modules need not run in this execution.
func (s *session) borrowFiles() {
	for _, target := range s.op.Targets() {
		if stored, ok := target.Runtime.Lookup(generatedKey); ok {
			if err := s.borrow(s.session(target), stored); err != nil {
				s.op.Log(plugins.Warn, fmt.Sprintf("cannot restore the files that %s generated: %v", target.NodeID, err))
			}
		}
	}
}

func (s *session) borrow(owner *session, stored value.Value) error {
	owner.running.Lock()
	defer owner.running.Unlock()
	id := stored.Get("tree").Text()
	if _, busy := owner.dir.Busy(); owner.layout != nil || owner.lent == id || busy || owner.dir.Unsettled() {
		return nil
	}
	files, err := s.tree(id)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(string(owner.dir)); os.IsNotExist(err) {
		owner.sensitive = true // which may be why they were gone
	}
	// What is here may be old, if the module has since run on another machine.
	if err = owner.dir.Reduce(s.op.Keeper, workdir.Visible(files, stored.Get("root").Text())); err == nil {
		owner.lent = id
	}
	return err
}
