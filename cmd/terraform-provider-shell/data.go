package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terrace/terrace/cmd/internal/tfprovider"
	"github.com/terrace/terrace/plugins/crud"
)

type scriptData struct{ provider *shellProvider }

func (scriptData) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = typeName
}

func (scriptData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"environment":           schema.MapAttribute{Optional: true, ElementType: types.StringType, Description: environmentDoc},
		"sensitive_environment": schema.MapAttribute{Optional: true, Sensitive: true, ElementType: types.StringType, Description: sensitiveDoc},
		"interpreter":           schema.ListAttribute{Optional: true, ElementType: types.StringType, Description: interpreterDoc},
		"working_directory":     schema.StringAttribute{Optional: true, Computed: true, Description: directoryDoc},
		"output":                schema.MapAttribute{Computed: true, ElementType: types.StringType, Description: outputDoc},
		"id":                    schema.StringAttribute{Computed: true},
	}
	resp.Schema.Blocks = map[string]schema.Block{commandsBlock: schema.ListNestedBlock{
		Validators: exactlyOne(),
		NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
			"read": schema.StringAttribute{Required: true},
		}},
	}}
}

func (d scriptData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var m struct {
		settings
		Commands  types.List   `tfsdk:"lifecycle_commands"`
		Directory types.String `tfsdk:"working_directory"`
		Output    types.Map    `tfsdk:"output"`
		ID        types.String `tfsdk:"id"`
	}
	if resp.Diagnostics.Append(req.Config.Get(ctx, &m)...); resp.Diagnostics.HasError() {
		return
	}
	if m.Directory.IsNull() {
		m.Directory = types.StringValue(".")
	}
	defer d.provider.takeTurn()()
	shell, call := d.provider.prepare(ctx, scriptsOf(m.Commands), m.Directory, m.settings, settings{})
	result, err := shell.Read(ctx, crud.Empty())
	if call.Failed(err, &resp.Diagnostics) {
		return
	}
	if m.ID = types.StringValue(crud.NewID()); result != nil {
		m.Output = tfprovider.Map(result.Strings)
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}
