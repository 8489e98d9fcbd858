// Package console serves the pages that people use in a browser.
//
// Pages are rendered on the server from what the store has, always masked, and
// showing one never starts Terraform or takes a deployment's lock. Changes are plain
// forms; JavaScript only keeps pages current, applies filters and drives the graph. The
// package keeps nothing in memory, so any server of a store can answer any request.
package console

import (
	"log/slog"
	"net/http"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/server/runs"
)

// Console is what the pages work with.
type Console struct {
	Engine *engine.Engine
	Runs   *runs.Manager
	Tokens access.Tokens
	Log    *slog.Logger
	// StateTask names the modules' task that replaces a state.
	StateTask string
}

// visit is one request.
type visit struct {
	*Console
	// Engine acts for the visitor.
	Engine *engine.Engine
	w      http.ResponseWriter
	r      *http.Request
	who    access.Identity
	// stream and pulse are set for a page that keeps itself current.
	stream, pulse string
}

type pages map[string]func(*visit) error

// Register adds the console's routes.
func (c *Console) Register(mux *access.Mux) {
	c.add(mux, access.Public, pages{"GET /login": (*visit).loginPage, "POST /login": (*visit).logIn})
	c.add(mux, access.Viewer, pages{
		"POST /logout":       (*visit).logOut,
		"GET /assets/{name}": (*visit).asset,
		"GET /pulse":         (*visit).pulses,
		"GET /{unknown}":     (*visit).unknown,
		"GET /deployments/":  (*visit).unknown,

		"GET /{$}":                               (*visit).deployments,
		"GET /deployments/{id}":                  (*visit).overview,
		"GET /deployments/{id}/nodes":            (*visit).nodes,
		"GET /deployments/{id}/nodes/{instance}": (*visit).node,
		"GET /deployments/{id}/plan":             (*visit).planPage,
		"GET /deployments/{id}/runs":             (*visit).history,
		"GET /deployments/{id}/inputs":           (*visit).inputs,
		"GET /deployments/{id}/workflows":        (*visit).workflows,
		"GET /deployments/{id}/states":           (*visit).states,
		"GET /runs":                              (*visit).history,
		"GET /runs/{run}":                        (*visit).runPage,
		"GET /runs/{run}/log":                    (*visit).downloadLog,
		"GET /states":                            (*visit).namedStates,
		"GET /states/{name}":                     (*visit).namedStates,
		"GET /approvals":                         (*visit).approvals,
	})
	c.add(mux, access.Operator, pages{
		"POST /deployments/{id}/plan":                     (*visit).plan,
		"POST /deployments/{id}/plan/cancel":              (*visit).cancelPlan,
		"GET /deployments/{id}/apply":                     (*visit).askApply,
		"POST /deployments/{id}/apply":                    (*visit).apply,
		"POST /deployments/{id}/check":                    (*visit).check,
		"GET /deployments/{id}/repair":                    (*visit).askRepair,
		"POST /deployments/{id}/repair":                   (*visit).repair,
		"POST /deployments/{id}/inputs":                   (*visit).inputs,
		"GET /deployments/{id}/workflows/{name}":          (*visit).workflow,
		"POST /deployments/{id}/workflows/{name}":         (*visit).workflow,
		"GET /deployments/{id}/states/{version}":          (*visit).downloadState,
		"GET /deployments/{id}/states/{version}/restore":  (*visit).askRestore,
		"POST /deployments/{id}/states/{version}/restore": (*visit).restore,
		"GET /runs/{run}/cancel":                          (*visit).askCancel,
		"POST /runs/{run}/cancel":                         (*visit).cancel,
		"GET /runs/{run}/resume":                          (*visit).askResume,
		"POST /runs/{run}/resume":                         (*visit).resume,
		"GET /states/{name}/{version}":                    (*visit).downloadNamed,
		"GET /states/{name}/{version}/restore":            (*visit).askRestoreNamed,
		"POST /states/{name}/{version}/restore":           (*visit).restoreNamed,
		"POST /approvals/{approval}":                      (*visit).answer,
	})
}

func (c *Console) add(mux *access.Mux, role access.Role, routes pages) {
	refuse := func(w http.ResponseWriter, r *http.Request, refusal error) { c.visit(w, r).fail(refusal) }
	for pattern, serve := range routes {
		mux.HandleRoute(access.Route{Pattern: pattern, Role: role, Page: refuse}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			v := c.visit(w, r)
			err := r.ParseForm()
			if err == nil {
				err = serve(v)
			}
			if err != nil {
				v.fail(err)
			}
		}))
	}
}

func (c *Console) visit(w http.ResponseWriter, r *http.Request) *visit {
	w.Header().Set("Content-Security-Policy", policy+"script-src 'self'; style-src 'self'; connect-src 'self'")
	w.Header().Set("Referrer-Policy", "same-origin")
	who := access.From(r.Context())
	return &visit{Console: c, Engine: c.Engine.For(who.Caller()), w: w, r: r, who: who}
}

const policy = "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; form-action 'self'; img-src data:; "

func (v *visit) records() runs.Records { return runs.Records{Engine: v.Engine} }

func (v *visit) operator() bool { return v.who.Has(access.Operator) }

func (v *visit) deploymentID() string { return v.r.PathValue("id") }

func (v *visit) ticked(name string) bool { return v.r.FormValue(name) != "" }

func (v *visit) redirect(to string) error {
	http.Redirect(v.w, v.r, to, http.StatusSeeOther)
	return nil
}

func (v *visit) unknown() error {
	return &engine.Fault{Code: engine.CodeNotFound, Message: "there is no page at this address"}
}
