// Package api is the REST API. Each route is one variable, from which come its
// handler, its part of the OpenAPI document, and the client's call.
//
// Where Cloudify has a resource, its path, parameters and shapes are Cloudify's.
package api

import (
	"context"
	"net/http"
	"path"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/server/runs"
)

// Prefix starts every path.
const Prefix = "/api/v3.1"

const schemaPrefix = "#/components/schemas/"

// API is what the routes serve.
type API struct {
	Engine  *engine.Engine
	Runs    *runs.Manager
	Mux     *access.Mux
	Version string

	huma huma.API
}

// mountable is a [Route] of any input and output.
type mountable interface{ mount(*API) }

// Mount adds every route to the mux.
func (a *API) Mount() {
	huma.NewError = newRefusal
	a.huma = huma.NewAPI(a.config(), adapter{a.Mux})
	for _, routes := range [][]mountable{
		blueprintRoutes(), fileRoutes(), deploymentRoutes(), nodeRoutes(), executionRoutes(), eventRoutes(), convergenceRoutes(), approvalRoutes(),
		scheduleRoutes(), secretRoutes(), stateRoutes(), namedStateRoutes(), tokenRoutes(), statusRoutes(),
	} {
		for _, route := range routes {
			route.mount(a)
		}
	}
	correctSchemas(a.huma.OpenAPI().Components.Schemas)
}

func (a *API) config() huma.Config {
	schemas := huma.NewMapRegistry(schemaPrefix, schemaName)
	schemas.RegisterTypeAlias(reflect.TypeFor[value.Value](), reflect.TypeFor[anyValue]())
	schemas.RegisterTypeAlias(reflect.TypeFor[engine.Time](), reflect.TypeFor[timeOrNull]())
	schemas.RegisterTypeAlias(reflect.TypeFor[engine.Optional](), reflect.TypeFor[textOrNull]())
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0", Info: &huma.Info{Title: "terrace", Version: a.Version}, Servers: []*huma.Server{{URL: Prefix}},
			Security: []map[string][]string{{"bearer": {}}, {"basic": {}}},
			Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{
				"bearer": {Type: "http", Scheme: "bearer"},
				"basic":  {Type: "http", Scheme: "basic", Description: "The password is a token, and the user is ignored."},
			}},
		},
		Formats:       map[string]huma.Format{"application/json": {Marshal: writeBody, Unmarshal: readBody}},
		DefaultFormat: "application/json",
	}
}

// schemaName puts its package before a type's name, except for the two whose names speak for themselves.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name, from := huma.DefaultSchemaNamer(t, hint), path.Base(t.PkgPath())
	if from == "." || from == "engine" || from == "api" {
		return name
	}
	return strings.ToUpper(from[:1]) + from[1:] + name
}

type (
	anyValue   struct{}
	timeOrNull struct{}
	textOrNull struct{}
)

func (anyValue) Schema(huma.Registry) *huma.Schema { return &huma.Schema{} }

func (timeOrNull) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Format: "date-time", Nullable: true}
}

func (textOrNull) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Nullable: true}
}

// adapter gives each operation to the mux, with its role.
type adapter struct{ *access.Mux }

type requestKey struct{}

const roleExtension = "x-role"

func (a adapter) Handle(op *huma.Operation, handler func(huma.Context)) {
	route := access.Route{Pattern: op.Method + " " + Prefix + op.Path, Role: op.Extensions[roleExtension].(access.Role), MaxBytes: op.MaxBodyBytes}
	a.HandleRoute(route, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A body is JSON whatever it is called: curl calls it a form.
		r.Header.Set("Content-Type", "application/json")
		handler(timedByMux{humago.NewContext(op, r.WithContext(context.WithValue(r.Context(), requestKey{}, r)), w)})
	}))
}

type humaContext = huma.Context

// timedByMux keeps huma from replacing the limit on a body's time, which it always shortens or lifts.
type timedByMux struct{ humaContext }

func (timedByMux) SetReadDeadline(time.Time) error { return nil }

// Unwrap serves [humago.Unwrap].
func (c timedByMux) Unwrap() huma.Context { return c.humaContext }

// Refusal is an error as the API answers it.
type Refusal struct {
	engine.Fault
	status int
}

// GetStatus implements [huma.StatusError].
func (r *Refusal) GetStatus() int { return r.status }

func refusal(err error) error {
	if err == nil {
		return nil
	}
	return &Refusal{*access.FaultOf(err), access.StatusOf(err)}
}

// newRefusal leaves out the values that huma would repeat, since a body can hold secrets.
func newRefusal(status int, message string, causes ...error) huma.StatusError {
	for _, cause := range causes {
		if detail, ok := cause.(*huma.ErrorDetail); ok { //nolint:errorlint // huma never wraps them
			message += "; " + detail.Location + ": " + detail.Message
		}
	}
	code := engine.CodeBadRequest
	switch status {
	case http.StatusRequestEntityTooLarge:
		code = engine.CodeTooLarge
	case http.StatusUnprocessableEntity:
		status = http.StatusBadRequest
	}
	return &Refusal{engine.Fault{Message: message, Code: code}, status}
}
