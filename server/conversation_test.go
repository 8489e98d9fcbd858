package server

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/server/api"
	"github.com/terrace/terrace/store"
)

const endlessBlueprint = `tosca_definitions_version: terrace_1_0
plugins:
  endless: {executor: central_deployment_agent, install: false}
node_templates:
  n:
    type: cloudify.nodes.Root
    interfaces: {cloudify.interfaces.lifecycle: {create: endless.run}}
`

func TestAnUnknownLevelOfCancellingIsPassedOver(t *testing.T) {
	endless := plugins.RunFunc(func(ctx context.Context, _ *plugins.Operation) (plugins.Result, error) {
		<-ctx.Done()
		return plugins.Result{}, ctx.Err()
	})
	v := newVisitor(t, plugins.Plugin{Name: "endless", Begin: func(plugins.Execution) plugins.Runner { return endless }})
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "blueprint.yaml")
	must(os.WriteFile(path, []byte(endlessBlueprint), 0o644))
	request := v.request("GET /api/v3.1/conversation", access.Operator, nil)
	conn, _, err := websocket.Dial(t.Context(), request.URL.String(), &websocket.DialOptions{HTTPHeader: request.Header}) //nolint:bodyclose // Dial closes it
	must(err)
	defer conn.CloseNow() //nolint:errcheck // the test has ended
	target := engine.Target{DeploymentID: "d", Address: deploy.Address{Path: path}}
	must(wsjson.Write(t.Context(), conn, api.Opening{Protocol: api.Protocol, Order: engine.Order{Action: engine.ActionApply, Target: target}}))
	for {
		var reports []api.Report
		must(wsjson.Read(t.Context(), conn, &reports))
		for _, report := range reports {
			if report.Begin != nil {
				must(wsjson.Write(t.Context(), conn, api.Reply{Cancel: "no such level"}))
				must(wsjson.Write(t.Context(), conn, api.Reply{Cancel: store.ForceCancelling}))
			}
			if report.Outcomes != nil {
				if err := report.Outcomes[0].Err; !errors.Is(err, run.ErrCancelled) {
					t.Errorf("the run ended with %v", err)
				}
				return
			}
		}
	}
}
