// Package tfprovider holds what the shell and multiverse providers have in common.
package tfprovider

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5/tf5server"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/conceal"
	"github.com/terrace/terrace/plugins/crud"
)

// Serve is a provider's main function.
func Serve(source string, server func() tfprotov5.ProviderServer) {
	if err := tf5server.Serve("registry.terraform.io/"+source, server); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// TimeoutSetting declares the provider block's timeout.
func TimeoutSetting() schema.Attribute {
	return schema.Float64Attribute{Optional: true, Description: "The most seconds that one script may take."}
}

// Timeout reads that setting, which is 0 if there is no limit.
func Timeout(setting types.Float64, diags *diag.Diagnostics) time.Duration {
	const longest = 1 << 31
	seconds := setting.ValueFloat64()
	if seconds < 0 || seconds > longest {
		diags.AddAttributeError(path.Root("timeout"), "Invalid timeout", "Give a number of seconds, or leave it out for no limit.")
	}
	return time.Duration(seconds * float64(time.Second))
}

// patience is how long an interrupted script has to stop. Terraform's only
// further step is to kill the provider, which would leave the script running.
const patience = 30 * time.Second

// Call is the setting of one request's scripts.
type Call struct {
	Runner  crud.Runner
	secrets *conceal.Set
}

// NewCall masks secrets in all that is logged or reported. Its scripts are killed if they outlast ctx by long.
func NewCall(ctx context.Context, timeout time.Duration, secrets []string) Call {
	for _, secret := range secrets {
		secrets = append(secrets, strings.Split(secret, "\n")...) // output is shown line by line
		// A secret inside a nested result is escaped once there, and again on stdin.
		quoted, _ := json.Marshal(secret) // strings always encode
		secrets = append(secrets, strings.Trim(string(quoted), `"`), strings.Trim(string(value.String(secret).JSON()), `"`))
	}
	c := Call{secrets: conceal.New(secrets...)}
	kill := make(chan struct{})
	context.AfterFunc(ctx, func() { time.AfterFunc(patience, func() { close(kill) }) })
	c.Runner = crud.Runner{
		Environ: os.Environ(), Timeout: timeout, Kill: kill,
		Log: func(line string) { tflog.Debug(ctx, c.secrets.Text(line)) },
	}
	return c
}

// Describe returns an error's text, masked.
func (c Call) Describe(err error) string { return c.secrets.Text(err.Error()) }

// Failed reports an error, if there is one.
func (c Call) Failed(err error, diags *diag.Diagnostics) bool {
	if err != nil {
		diags.AddError("Script failed", c.Describe(err))
	}
	return err != nil
}

// Strings returns a map's known elements.
func Strings(m types.Map) map[string]string {
	texts := map[string]string{}
	for key, element := range m.Elements() {
		if text, ok := element.(types.String); ok && !text.IsNull() && !text.IsUnknown() {
			texts[key] = text.ValueString()
		}
	}
	return texts
}

// Map is the reverse of [Strings].
func Map(texts map[string]string) types.Map {
	elements := make(map[string]attr.Value, len(texts))
	for key, text := range texts {
		elements[key] = types.StringValue(text)
	}
	return types.MapValueMust(types.StringType, elements)
}

// NoImport makes a resource refuse to be imported.
type NoImport struct{}

// ImportState implements [resource.ResourceWithImportState].
func (NoImport) ImportState(_ context.Context, _ resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	resp.Diagnostics.AddError("This resource cannot be imported",
		"An import sees no configuration, so it has no script to run. Have the create script take over the existing object.")
}
