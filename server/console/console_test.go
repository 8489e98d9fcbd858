package console

import (
	"fmt"
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/server/runs"
	"github.com/terrace/terrace/store"
)

// site is a console on a new home, which an operator visits. The browser's tests are in e2e.
type site struct {
	testing.TB
	engine *engine.Engine
	mux    *access.Mux
	token  string
}

func newSite(t testing.TB) *site {
	home := t.TempDir()
	s := &site{TB: t}
	var err error
	s.engine, err = engine.Open(engine.Config{Home: home, WorkDir: filepath.Join(home, "work"), KeyFile: filepath.Join(home, "key")})
	s.check(err)
	t.Cleanup(func() { s.check(s.engine.Close()) })
	s.mux = access.NewMux(s.engine.Store())
	(&Console{Engine: s.engine, Runs: runs.New(s.engine, slog.Default()), Tokens: s.mux.Tokens, Log: slog.Default()}).Register(s.mux)
	token, err := s.mux.CreateToken(access.Grant{Name: "platform", Role: access.Operator})
	s.check(err)
	s.token = token.Value
	return s
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// deploy creates deployments of a blueprint in which each node depends on up to two earlier ones.
func (s *site) deploy(nodes int, ids ...string) {
	text := "tosca_definitions_version: terrace_1_0\nnode_templates:\n  n0: {type: cloudify.nodes.Root}\n"
	for n := 1; n < nodes; n++ {
		links := fmt.Sprintf("{type: cloudify.relationships.depends_on, target: n%d}", n/3)
		if n/2 != n/3 {
			links += fmt.Sprintf(", {type: cloudify.relationships.depends_on, target: n%d}", n/2)
		}
		text += fmt.Sprintf("  n%d: {type: cloudify.nodes.Root, relationships: [%s]}\n", n, links)
	}
	path := filepath.Join(s.TempDir(), "blueprint.yaml")
	s.check(os.WriteFile(path, []byte(text), 0o644))
	_, err := s.engine.Upload(s.Context(), engine.Upload{Address: deploy.Address{Path: path}, ID: ids[0]})
	s.check(err)
	for _, id := range ids {
		_, _, err := s.engine.CreateDeployment(s.Context(), engine.Target{DeploymentID: id, BlueprintID: ids[0]})
		s.check(err)
	}
}

// record stores a finished run whose log has numbered lines, with a step to every fifty.
func (s *site) record(deploymentID, id string, lines int) {
	events := make([]store.Event, lines)
	for at := range events {
		node := fmt.Sprint("n", at/100%300)
		events[at] = store.Event{Time: time.Now(), Level: "info", NodeID: node, InstanceID: node, Operation: "create", Message: fmt.Sprintf("line %d.", at)}
		events[at].Kind = map[int]string{0: run.TaskStarted, 99: run.TaskSucceeded}[at%100]
	}
	x := store.Execution{ID: id, DeploymentID: deploymentID, WorkflowID: "install"}
	s.check(s.engine.Store().Write(func(tx *store.Tx) error {
		s.check(tx.AddExecution(x))
		s.check(tx.StartExecution(x))
		s.check(tx.AddEvents(id, events))
		return tx.EndExecution(id, store.Completed, "")
	}))
}

func (s *site) request(method, address string, form url.Values) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, address, strings.NewReader(form.Encode())), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+s.token)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	s.mux.ServeHTTP(w, r)
	return w
}

func (s *site) get(address string) string {
	s.Helper()
	w := s.request(http.MethodGet, address, nil)
	if w.Code != http.StatusOK {
		s.Fatalf("%s gives %d: %s", address, w.Code, w.Body)
	}
	return w.Body.String()
}

// walk follows a link from page to page, and counts the distinct matches of a pattern on them.
func (s *site) walk(address, link, pattern string) (pages, distinct int) {
	seen, onward := map[string]bool{}, regexp.MustCompile(link+` href="(.*?)(#log)?"`)
	for {
		text := s.get(address)
		for _, match := range regexp.MustCompile(pattern).FindAllString(text, -1) {
			if seen[match] {
				s.Fatalf("%s comes twice", match)
			}
			seen[match] = true
		}
		next := onward.FindStringSubmatch(text)
		if pages++; next == nil {
			return pages, len(seen)
		}
		address = html.UnescapeString(next[1])
	}
}

func numbered(count int) (ids []string) {
	for n := range count {
		ids = append(ids, fmt.Sprintf("d%04d", n))
	}
	return ids
}

func TestLongListsComeInPagesThatMissNothing(t *testing.T) {
	s := newSite(t)
	s.deploy(1, numbered(101)...)
	s.record("d0000", "long", 1500)
	for _, c := range []struct {
		address, link, pattern string
		pages, distinct        int
	}{
		{"/", `rel="next"`, `id="deployment-\w+"`, 2, 101},
		{"/?q=D005&only=unchecked", `rel="next"`, `id="deployment-\w+"`, 1, 10},
		{"/?page=99999999999999999999", `rel="next"`, `id="deployment-\w+"`, 1, 0},
		{"/runs/long", `id="earlier"`, `line \d+\.`, 3, 1500},
		{"/runs/long?q=LINE+1", `id="earlier"`, `line \d+\.`, 2, 611},
		{"/runs/long?node=n3", `id="earlier"`, `line \d+\.`, 1, 100},
		{"/runs/long?level=problems", `id="earlier"`, `line \d+\.`, 1, 0},
		{"/runs/long/log", `id="earlier"`, `line \d+\.`, 1, 1500},
	} {
		if pages, distinct := s.walk(c.address, c.link, c.pattern); pages != c.pages || distinct != c.distinct {
			t.Errorf("%s has %d items on %d pages, want %d on %d", c.address, distinct, pages, c.distinct, c.pages)
		}
	}
}

func TestLoggingInLeadsOnlyToThisServer(t *testing.T) {
	s := newSite(t)
	for next, want := range map[string]string{
		"/runs?page=2": "/runs?page=2", "/deployments/a/nodes/b%2Fc": "/deployments/a/nodes/b%2Fc",
		"": "/", "https://example.com/": "/", "//example.com": "/", `/\example.com`: "/", "/\t/example.com": "/",
	} {
		if got := s.request(http.MethodPost, "/login", url.Values{"token": {s.token}, "next": {next}}).Header().Get("Location"); got != want {
			t.Errorf("%q leads to %q, want %q", next, got, want)
		}
	}
}

func TestAWorkflowThatCanDestroyStartsOnlyOnceConfirmed(t *testing.T) {
	s := newSite(t)
	s.deploy(1, "d")
	w := s.request(http.MethodPost, "/deployments/d/workflows/reinstall", url.Values{"value.node_ids": {`["n0"]`}})
	if text := w.Body.String(); w.Code != http.StatusBadRequest || !strings.Contains(text, "tick the box") || !strings.Contains(text, "n0") {
		t.Errorf("the answer is %d: %s", w.Code, text)
	}
	if executions, err := s.engine.Executions(engine.ExecutionListing{DeploymentID: "d"}); err != nil || len(executions) > 0 {
		t.Errorf("the executions are %v (%v)", executions, err)
	}
}

// BenchmarkPages renders pages from 1,000 deployments of 30 nodes, one of 300, and a run of 100,000 events.
func BenchmarkPages(b *testing.B) {
	s := newSite(b)
	s.deploy(30, numbered(1000)...)
	s.deploy(300, "large")
	for _, id := range numbered(1000) {
		s.record(id, "of-"+id, 2)
	}
	s.record("large", "long", 100_000)
	for _, address := range []string{
		"/", "/runs", "/deployments/large", "/deployments/large/nodes", "/runs/long", "/runs/long?node=n3", "/runs/long?q=absent", "/runs/long/log",
	} {
		b.Run(strings.ReplaceAll(address, "/", "_"), func(b *testing.B) {
			var size int
			for b.Loop() {
				size = len(s.get(address))
			}
			b.ReportMetric(float64(size)/1000, "kB")
		})
	}
	b.Run("pulse", func(b *testing.B) {
		for b.Loop() {
			_, err := s.engine.Store().Pulse("")
			s.check(err)
		}
	})
}
