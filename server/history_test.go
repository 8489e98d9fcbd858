package server

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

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
