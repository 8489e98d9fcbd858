package server

import (
	"database/sql"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/store"
)

type visitor struct {
	*testing.T
	server *Server
	url    string
	home   string
	tokens map[access.Role]string
}

func newVisitor(t *testing.T, known ...plugins.Plugin) *visitor {
	v := newUnservedVisitor(t, known...)
	web := httptest.NewServer(v.server.Handler())
	t.Cleanup(web.Close)
	v.url = web.URL
	return v
}

func newUnservedVisitor(t *testing.T, known ...plugins.Plugin) *visitor {
	home := t.TempDir()
	e, err := engine.Open(engine.Config{
		Home: home, WorkDir: filepath.Join(home, "work"), KeyFile: filepath.Join(home, "key"), Serving: true, Plugins: known,
	})
	if err != nil {
		t.Fatal(err)
	}
	v := &visitor{T: t, home: home, server: New(Config{Engine: e, Log: slog.New(slog.DiscardHandler)}), tokens: map[access.Role]string{}}
	t.Cleanup(func() {
		v.server.runs.Wait()
		e.Close()
	})
	for _, role := range access.Roles() {
		grant := access.Grant{Name: string(role), Role: role}
		if role == access.State {
			grant.States = []string{"x", "deployments/x/x"}
		}
		token, err := v.server.mux.CreateToken(grant)
		if err != nil {
			t.Fatal(err)
		}
		v.tokens[role] = token.Value
	}
	return v
}

// request fills in each of a pattern's wildcards with "x".
func (v *visitor) request(pattern string, role access.Role, body io.Reader) *http.Request {
	method, path, hasMethod := strings.Cut(pattern, " ")
	if !hasMethod {
		method, path = http.MethodGet, pattern
	}
	path = regexp.MustCompile(`\{.*?\}`).ReplaceAllString(strings.TrimSuffix(path, "{$}"), "x")
	request, err := http.NewRequestWithContext(v.Context(), method, v.url+path, body)
	if err != nil {
		v.Fatal(err)
	}
	if token := v.tokens[role]; token != "" {
		request.SetBasicAuth("anyone", token)
	}
	return request
}

func (v *visitor) status(request *http.Request) int {
	answer, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		v.Fatal(request.URL, err)
	}
	defer answer.Body.Close()
	return answer.StatusCode
}

// leastRole states the policy apart from the routes, so that a route which asks for too little fails.
func leastRole(pattern string) access.Role {
	for _, rule := range []struct {
		matches string
		role    access.Role
	}{
		{`^GET /healthz$|^(GET|POST) /login$`, access.Public},
		{`/api/v3.1/(tokens|audit)|^DELETE /api/v3.1/executions$`, access.Admin},
		{`^\w+ /state/`, access.State},
		{`^POST /logout$`, access.Viewer},
		// What gives a secret or a raw state, and the console's forms.
		{`^GET /api/v3.1/(conversation|files/|secrets/|deployments/\{id\}/states/|named-states/content)|^GET .*/\{version\}`, access.Operator},
		{`^GET /(deployments|runs)/.*/(apply|repair|cancel|resume|workflows/\{name\})$`, access.Operator},
		{`^GET |^/$`, access.Viewer},
	} {
		if regexp.MustCompile(rule.matches).MatchString(pattern) {
			return rule.role
		}
	}
	return access.Operator
}

func TestEveryRouteWithEachRoleAndWithNone(t *testing.T) {
	v := newVisitor(t)
	admitted := map[access.Role][]access.Role{
		access.Viewer:   {access.Viewer, access.Operator, access.Admin},
		access.Operator: {access.Operator, access.Admin},
		access.Admin:    {access.Admin},
		access.State:    {access.State, access.Operator, access.Admin},
	}
	v.tokens["wrong"] = "terrace_WRONG"
	for _, route := range v.server.Routes() {
		least := leastRole(route.Pattern)
		if least == access.Public {
			if route.Role != access.Public {
				t.Errorf("%s needs a token", route.Pattern)
			}
			continue
		}
		for _, role := range append(access.Roles(), "none", "wrong") {
			got := v.status(v.request(route.Pattern, role, strings.NewReader("{}")))
			refused := got == http.StatusUnauthorized || got == http.StatusForbidden
			switch {
			case role == "none" || role == "wrong":
				if got != http.StatusUnauthorized {
					t.Errorf("%s with the token %s: got %d", route.Pattern, role, got)
				}
			case refused == slices.Contains(admitted[least], role) || got >= http.StatusInternalServerError:
				t.Errorf("%s, which is for the role %s, as %s: got %d", route.Pattern, least, role, got)
			}
		}
	}
	for _, pattern := range []string{"GET /nothing", "PUT /api/v3.1/nothing", "DELETE /healthz", "GET /api/v3.1/openapi.yaml"} {
		if got := v.status(v.request(pattern, "none", nil)); got != http.StatusUnauthorized {
			t.Errorf("%s with no token: got %d", pattern, got)
		}
	}
}

func TestEveryChangeIsAuditedAndRefusedFromAnotherSite(t *testing.T) {
	v := newVisitor(t)
	for _, route := range v.server.Routes() {
		request := v.request(route.Pattern, access.Admin, strings.NewReader("{}"))
		if request.Method == http.MethodGet {
			continue
		}
		request.Header.Set("Origin", "https://elsewhere.example")
		if got := v.status(request); got != http.StatusForbidden {
			t.Errorf("%s from another site: got %d", route.Pattern, got)
		}
		v.status(v.request(route.Pattern, access.Admin, strings.NewReader("{}")))
		last, err := v.server.mux.AuditEntries(1)
		if route.Role != access.Public && (err != nil || len(last) != 1 || last[0].Author != "admin" || last[0].Action != request.Method+" "+request.URL.Path) {
			t.Errorf("after %s the audit log ends with %v (%v)", route.Pattern, last, err)
		}
	}
}

func TestALargeRequestIsRefusedWhetherOrNotItSaysItsLength(t *testing.T) {
	v := newVisitor(t)
	large := `{"value": "` + strings.Repeat("x", access.SmallBody) + `"}`
	for _, body := range []io.Reader{strings.NewReader(large), io.MultiReader(strings.NewReader(large))} {
		request := v.request("PUT /api/v3.1/secrets/{id}", access.Admin, body)
		answer := httptest.NewRecorder()
		if request.ContentLength == 0 {
			request.ContentLength = -1
		}
		if v.server.Handler().ServeHTTP(answer, request); answer.Code != http.StatusRequestEntityTooLarge {
			t.Errorf("got %d: %s", answer.Code, answer.Body)
		}
	}
}

// Clients, Terraform among them, try again after a 503 and give up after a 400.
func TestAStoreThatCannotBeReadIsNotTheClientsFault(t *testing.T) {
	v := newVisitor(t)
	db, err := sql.Open("sqlite3", filepath.Join(v.home, store.FileName))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(`ALTER TABLE blueprints RENAME TO damaged`); err != nil {
		t.Fatal(err)
	}
	if got := v.status(v.request("GET /api/v3.1/blueprints", access.Viewer, nil)); got != http.StatusServiceUnavailable {
		t.Errorf("got %d", got)
	}
}
