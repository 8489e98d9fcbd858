package workflow

import (
	"strings"

	"github.com/terrace/terrace/engine/deploy"
)

// selected returns the instances that the workflow's filters allow.
func (f *flow) selected() (deploy.Set, error) { return f.selectedBy(f.filter()) }

// selectedBy keeps an expression's answer for a resume, since the run itself
// changes the states and runtime properties that the expression reads.
func (f *flow) selectedBy(filter Filter) (deploy.Set, error) {
	if earlier := f.recall("where"); len(earlier) > 0 {
		return earlier, nil
	}
	selected, err := filter.Select(f.d)
	if f.within != nil {
		selected = selected.Where(func(i *deploy.Instance) bool { return f.within[i] })
	}
	if err == nil && filter.Where != "" {
		err = f.remember("where", selected)
	}
	return selected, err
}

// narrowed reports whether an expression restricts this workflow or one that called it.
func (f *flow) narrowed() bool { return f.request.Where != "" || f.within != nil }

// remember stores the deployment, and with it a choice of instances that a resume must keep to.
func (f *flow) remember(name string, chosen deploy.Set) error {
	return f.run.SaveDecision(f.path+name, strings.Join(instanceIDs(chosen), "\n"))
}

// recall returns those that remain of the instances that an earlier attempt chose.
func (f *flow) recall(name string) deploy.Set {
	chosen := deploy.Set{}
	for id := range strings.SplitSeq(f.run.Recall(f.path+name), "\n") {
		if i := f.d.Instance(id); i != nil {
			chosen[i] = true
		}
	}
	return chosen
}

func instanceIDs(instances deploy.Set) (ids []string) {
	for i := range instances {
		ids = append(ids, i.ID)
	}
	return ids
}
