package run

import "github.com/terrace/terrace/engine/conceal"

// Remask hides, in an entry that was kept for others to read, what its run did not take for secret.
func (n *NodeReport) Remask(secrets *conceal.Set) {
	n.Reason, n.State = secrets.Text(n.Reason), secrets.Text(n.State)
	for _, texts := range [][]string{n.Commands, n.Notes} {
		for at, text := range texts {
			texts[at] = secrets.Text(text)
		}
	}
	for _, resources := range [][]Resource{n.Resources, n.Outputs} {
		for at := range resources {
			resources[at].remask(secrets)
		}
	}
}

func (r *Resource) remask(secrets *conceal.Set) {
	r.Address = secrets.Text(r.Address)
	for at, a := range r.Attributes {
		r.Attributes[at] = a.masked(secrets)
	}
}
