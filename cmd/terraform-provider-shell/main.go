// Command terraform-provider-shell stands in for the Terraform provider scottwinkler/shell.
package main

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"github.com/terrace/terrace/cmd/internal/tfprovider"
	"github.com/terrace/terrace/plugins/crud"
)

func main() {
	tfprovider.Serve("scottwinkler/shell", func() tfprotov5.ProviderServer {
		return upgradingServer{providerserver.NewProtocol5(&shellProvider{})()}
	})
}

// settings are the arguments that the provider, the resource and the data source all take.
type settings struct {
	Environment types.Map  `tfsdk:"environment"`
	Sensitive   types.Map  `tfsdk:"sensitive_environment"`
	Interpreter types.List `tfsdk:"interpreter"`
}

const (
	environmentDoc = "Variables for the scripts."
	sensitiveDoc   = "Variables whose values are masked in plans, logs and errors."
	interpreterDoc = "What gets a script's text as its last argument. The default is /bin/sh -c."
	directoryDoc   = "Where the scripts run."
	outputDoc      = "The scripts' result, with each member as a string."
)

type shellProvider struct {
	defaults settings
	// incomplete is set while a setting is not known yet.
	incomplete bool
	timeout    time.Duration
	parallel   bool
	turn       sync.Mutex
}

func (*shellProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "shell"
}

func (*shellProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"environment":           schema.MapAttribute{Optional: true, ElementType: types.StringType, Description: environmentDoc},
		"sensitive_environment": schema.MapAttribute{Optional: true, Sensitive: true, ElementType: types.StringType, Description: sensitiveDoc},
		"interpreter":           schema.ListAttribute{Optional: true, ElementType: types.StringType, Description: interpreterDoc},
		"enable_parallelism":    schema.BoolAttribute{Optional: true, Description: "Whether several scripts may run at once."},
		"timeout":               tfprovider.TimeoutSetting(),
	}
}

func (p *shellProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	var config struct {
		settings
		Parallel types.Bool    `tfsdk:"enable_parallelism"`
		Timeout  types.Float64 `tfsdk:"timeout"`
	}
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	p.defaults, p.parallel, p.incomplete = config.settings, config.Parallel.ValueBool(), !req.Config.Raw.IsFullyKnown()
	p.timeout = tfprovider.Timeout(config.Timeout, &resp.Diagnostics)
}

func (p *shellProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{func() resource.Resource { return scriptResource{provider: p} }}
}

func (p *shellProvider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{func() datasource.DataSource { return scriptData{p} }}
}

// takeTurn waits until scripts may run, and returns what ends the turn.
func (p *shellProvider) takeTurn() func() {
	if p.parallel {
		return func() {}
	}
	p.turn.Lock()
	return p.turn.Unlock
}

// prepare lays a block's own settings over the provider's. The secrets of former settings are masked too.
func (p *shellProvider) prepare(ctx context.Context, scripts crud.Scripts, dir types.String, own, former settings) (crud.Shell, tfprovider.Call) {
	shell := crud.Shell{Scripts: scripts, WorkingDirectory: dir.ValueString(), Environment: map[string]string{}, Sensitive: map[string]string{}}
	secrets := slices.Collect(maps.Values(tfprovider.Strings(former.Sensitive)))
	for _, layer := range []settings{p.defaults, own} {
		sensitive := tfprovider.Strings(layer.Sensitive)
		secrets = slices.AppendSeq(secrets, maps.Values(sensitive))
		maps.Copy(shell.Environment, tfprovider.Strings(layer.Environment))
		maps.Copy(shell.Sensitive, sensitive)
		if words := layer.interpreter(); len(words) > 0 {
			shell.Interpreter = words
		}
	}
	call := tfprovider.NewCall(ctx, p.timeout, secrets)
	shell.Runner = call.Runner
	return shell, call
}

func (s settings) interpreter() (words []string) {
	for _, element := range s.Interpreter.Elements() {
		word, _ := element.(types.String)
		words = append(words, word.ValueString())
	}
	return words
}
