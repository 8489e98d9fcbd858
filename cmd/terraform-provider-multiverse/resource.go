package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terrace/terrace/cmd/internal/tfprovider"
	"github.com/terrace/terrace/plugins/crud"
)

type customResource struct {
	tfprovider.NoImport
	provider *multiverseProvider
}

type model struct {
	Executor types.String `tfsdk:"executor"`
	Script   types.String `tfsdk:"script"`
	IDKey    types.String `tfsdk:"id_key"`
	Data     types.String `tfsdk:"data"`
	ID       types.String `tfsdk:"id"`
	Resource types.Map    `tfsdk:"resource"`
}

func (m model) with(result *crud.Result) model {
	m.ID, m.Resource = types.StringValue(result.ID), tfprovider.Map(result.Strings)
	return m
}

func (customResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "multiverse_custom_resource"
}

// Schema leaves id and resource unknown in every update, since the script may change either.
func (customResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{Version: 1, Attributes: map[string]schema.Attribute{
		"executor": schema.StringAttribute{Required: true, Description: "The program that is given the script and the event."},
		"script":   schema.StringAttribute{Required: true, Description: "The script's path."},
		"id_key":   schema.StringAttribute{Required: true, Description: "The member of the result that is the resource's id."},
		"data":     schema.StringAttribute{Required: true, Description: "The script's input."},
		"id":       schema.StringAttribute{Computed: true},
		"resource": schema.MapAttribute{Computed: true, ElementType: types.StringType, Description: "The script's result."},
	}}
}

// open reads a plan or a state. The caller must check diags.
func (r customResource) open(ctx context.Context, get func(context.Context, any) diag.Diagnostics, diags *diag.Diagnostics) (
	model, crud.Multiverse, tfprovider.Call,
) {
	var m model
	diags.Append(get(ctx, &m)...)
	call := tfprovider.NewCall(ctx, r.provider.timeout, nil)
	return m, crud.Multiverse{
		Runner: call.Runner, Executor: m.Executor.ValueString(), Script: m.Script.ValueString(),
		IDKey: m.IDKey.ValueString(), Data: m.Data.ValueString(),
	}, call
}

func (r customResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	m, script, call := r.open(ctx, req.Plan.Get, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	result, err := script.Create(ctx)
	if call.Failed(err, &resp.Diagnostics) {
		if crud.Refusal(err) {
			return
		}
		result = crud.Empty() // stored beside an error, it is tainted; the next read finds its id
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, m.with(result))...)
}

func (r customResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	m, script, call := r.open(ctx, req.State.Get, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	switch result, err := script.Read(ctx, nil); {
	case err != nil && m.ID.ValueString() == "":
		// The stored id_key may be the very fault, and an error would stop the plan that corrects it.
		resp.Diagnostics.AddWarning("The resource's id is still not known", call.Describe(err)+
			"\n\nMend the script. If it is id_key that is wrong, correct that and untaint the resource, so that update takes it over.")
	case call.Failed(err, &resp.Diagnostics):
	case result == nil:
		resp.State.RemoveResource(ctx)
	default:
		resp.Diagnostics.Append(resp.State.Set(ctx, m.with(result))...)
	}
}

func (r customResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	m, script, call := r.open(ctx, req.Plan.Get, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	if result, err := script.Update(ctx, nil); !call.Failed(err, &resp.Diagnostics) {
		resp.Diagnostics.Append(resp.State.Set(ctx, m.with(result))...)
	}
}

func (r customResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	m, script, call := r.open(ctx, req.State.Get, &resp.Diagnostics)
	if !resp.Diagnostics.HasError() {
		call.Failed(script.Delete(ctx, &crud.Result{ID: m.ID.ValueString()}), &resp.Diagnostics)
	}
}
