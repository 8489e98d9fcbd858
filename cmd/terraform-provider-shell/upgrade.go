package main

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
)

// upgradingServer takes in the original provider's states, which store a collection
// that is configured as empty as null. Terraform would plan to change it, so
// here an unset collection is always empty. The framework's own upgrades would
// need a new schema version, after which the original could not read the state.
type upgradingServer struct{ tfprotov5.ProviderServer }

func (s upgradingServer) UpgradeResourceState(ctx context.Context, req *tfprotov5.UpgradeResourceStateRequest) (
	*tfprotov5.UpgradeResourceStateResponse, error,
) {
	var attributes map[string]json.RawMessage
	if req.RawState != nil && json.Unmarshal(req.RawState.JSON, &attributes) == nil && attributes != nil {
		for name, unset := range map[string]string{
			"environment": "{}", "sensitive_environment": "{}", "triggers": "{}", "interpreter": "[]", "dirty": "false",
		} {
			if stored := attributes[name]; stored == nil || string(stored) == "null" {
				attributes[name] = json.RawMessage(unset)
			}
		}
		req.RawState.JSON, _ = json.Marshal(attributes) // it was just read as JSON
	}
	return s.ProviderServer.UpgradeResourceState(ctx, req)
}
