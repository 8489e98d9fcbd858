package server

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/server/api"
	"github.com/terrace/terrace/server/client"
	"github.com/terrace/terrace/store"
)

func (v *visitor) must(err error) {
	if v.Helper(); err != nil {
		v.Fatal(err)
	}
}

// addHistory gives the deployment "d" some ended executions, and returns their ids.
func (v *visitor) addHistory(count int) (ids []string) {
	path := filepath.Join(v.TempDir(), "blueprint.yaml")
	v.must(os.WriteFile(path, []byte("tosca_definitions_version: terrace_1_0\nnode_templates: {n: {type: cloudify.nodes.Root}}\n"), 0o644))
	_, _, err := v.server.Engine.CreateDeployment(v.Context(), engine.Target{DeploymentID: "d", Address: deploy.Address{Path: path}})
	v.must(err)
	v.must(v.server.Engine.Store().Write(func(tx *store.Tx) error {
		for at := range count {
			ids = append(ids, fmt.Sprint("x", at))
			v.must(tx.AddExecution(store.Execution{ID: ids[at], DeploymentID: "d", Request: []byte("{}")}))
			v.must(tx.EndExecution(ids[at], store.Completed, ""))
		}
		return nil
	}))
	return ids
}

// piecemeal notes the longest piece of an answer.
type piecemeal struct {
	*httptest.ResponseRecorder
	longest int
}

func (p *piecemeal) Write(data []byte) (int, error) {
	p.longest = max(p.longest, len(data))
	return p.ResponseRecorder.Write(data)
}

func TestALongHistoryIsSentInParts(t *testing.T) {
	v := newVisitor(t)
	ids := v.addHistory(2500)
	for _, query := range []string{"_get_all_results=true", "_size=5000&_include=id"} {
		answer := &piecemeal{ResponseRecorder: httptest.NewRecorder()}
		v.server.Handler().ServeHTTP(answer, v.request("GET /api/v3.1/executions?"+query, access.Viewer, nil))
		var page api.Page[api.Named]
		v.must(json.Unmarshal(answer.Body.Bytes(), &page))
		if !slices.EqualFunc(page.Items, ids, func(item api.Named, id string) bool { return item.ID == id }) || page.Metadata.Pagination.Total != len(ids) {
			t.Errorf("%s gives %d of %d executions, or in another order", query, len(page.Items), page.Metadata.Pagination.Total)
		}
		if answer.longest > answer.Body.Len()/2 {
			t.Errorf("%s holds %d of %d bytes at once", query, answer.longest, answer.Body.Len())
		}
	}

	remote, err := client.New(client.Config{URL: v.url, Token: v.tokens[access.Viewer]})
	v.must(err)
	listing := engine.ExecutionListing{DeploymentID: "d", Order: []store.Ordering{{Column: "created_at", Descending: true}}, Skip: 1, Limit: 1200}
	for _, list := range []func(engine.ExecutionListing) ([]engine.Execution, error){remote.Executions, v.server.Engine.Executions} {
		found, err := list(listing)
		if v.must(err); len(found) != 1200 || found[0].ID != "x2498" || found[1199].ID != "x1299" {
			t.Errorf("got %d executions, from %s", len(found), found[0].ID)
		}
	}
}

func TestAPageOfALongLogIsTheSameHoweverItIsChosen(t *testing.T) {
	v := newVisitor(t)
	events := make([]store.Event, 3500)
	for at := range events {
		events[at] = store.Event{Time: time.Unix(int64(at/10), 0), Level: []string{"info", "error"}[at%2], Message: fmt.Sprint(at)}
	}
	id := v.addHistory(1)[0]
	v.must(v.server.Engine.Store().Write(func(tx *store.Tx) error { return tx.AddEvents(id, events) }))
	for query, want := range map[string]string{
		"_offset=999":                          "999 1000 1001 of 3500",
		"_offset=3499&_sort=@timestamp":        "3499 of 3500",
		"level=error&_offset=1":                "3 5 7 of 1750",
		"_sort=-@timestamp&_offset=9":          "3490 3489 3488 of 3500",
		"_sort=-level":                         "3498 3496 3494 of 3500",
		"_sort=level":                          "1 3 5 of 3500",
		"_sort=level&_sort=-timestamp":         "3491 3493 3495 of 3500",
		"_sort=id&_offset=9223372036854775807": "of 3500",
		"colour=error":                         `unknown field "colour"`,
		"_sort=colour":                         `unknown field "colour"`,
	} {
		answer := httptest.NewRecorder()
		v.server.Handler().ServeHTTP(answer, v.request("GET /api/v3.1/events?_size=3&execution_id="+id+"&"+query, access.Viewer, nil))
		var page struct {
			api.Page[api.Event]
			Message string
		}
		v.must(json.Unmarshal(answer.Body.Bytes(), &page))
		got := page.Message
		for _, event := range page.Items {
			got += event.Message + " "
		}
		if got += fmt.Sprint("of ", page.Metadata.Pagination.Total); !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %q, want %q", query, got, want)
		}
	}
}
