// Command terraform-provider-multiverse stands in for the Terraform provider mobfox/multiverse.
package main

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terrace/terrace/cmd/internal/tfprovider"
)

func main() {
	tfprovider.Serve("mobfox/multiverse", providerserver.NewProtocol5(&multiverseProvider{}))
}

type multiverseProvider struct{ timeout time.Duration }

func (*multiverseProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "multiverse"
}

func (*multiverseProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{"timeout": tfprovider.TimeoutSetting()}
}

func (p *multiverseProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	var timeout types.Float64
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("timeout"), &timeout)...)
	p.timeout = tfprovider.Timeout(timeout, &resp.Diagnostics)
}

func (p *multiverseProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{func() resource.Resource { return customResource{provider: p} }}
}

func (*multiverseProvider) DataSources(context.Context) []func() datasource.DataSource { return nil }
