package main

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terrace/terrace/cmd/internal/tfprovider"
	"github.com/terrace/terrace/plugins/crud"
)

func (scriptResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	if req.State.Raw.IsNull() {
		resp.Diagnostics.Append(resp.Plan.SetAttribute(ctx, path.Root("read_error"), "")...)
		return
	}
	var was, is model
	resp.Diagnostics.Append(req.State.Get(ctx, &was)...)
	if resp.Diagnostics.Append(req.Plan.Get(ctx, &is)...); resp.Diagnostics.HasError() {
		return
	}
	is.Environment = keepIfSame(was.Environment, is.Environment)
	is.Sensitive = keepIfSame(was.Sensitive, is.Sensitive)
	is.Triggers = keepIfSame(was.Triggers, is.Triggers)
	is.ID, is.Output, is.ReadError = was.ID, was.Output, was.ReadError

	difference := compare(was, is)
	difference.Forced = difference.Forced || marked(ctx, req.Private, unfinishedKey)
	if err := difference.Check(); err != nil {
		resp.Diagnostics.AddError("Too many changes at once", err.Error())
		return
	}
	switch is.step(difference) {
	case crud.Keep:
		if reason := was.ReadError.ValueString(); reason != "" && marked(ctx, req.Private, unreadableKey) {
			resp.Diagnostics.AddError("Script failed", reason+"\n\nMend the script. To destroy the resource without reading it, give -refresh=false.")
		}
	case crud.Replace:
		// Terraform heeds only an attribute that changes, and names each of them in its plan.
		is.ID = types.StringUnknown()
		for _, name := range []string{"id", "triggers", "environment", "sensitive_environment", "working_directory", "dirty"} {
			resp.RequiresReplace.Append(path.Root(name))
		}
	case crud.Update, crud.Reread:
		is.Output, is.ReadError = types.MapUnknown(types.StringType), types.StringValue("")
	}
	resp.Diagnostics.Append(resp.Plan.Set(ctx, is)...)
}

// keepIfSame passes over null elements, which the original provider never stored.
func keepIfSame(was, is types.Map) types.Map {
	unknown := is.IsUnknown() || slices.ContainsFunc(slices.Collect(maps.Values(is.Elements())), attr.Value.IsUnknown)
	if !unknown && maps.Equal(tfprovider.Strings(was), tfprovider.Strings(is)) {
		return was
	}
	return is
}

func compare(was, is model) crud.Difference {
	differs := func(a, b types.Map) bool { return !keepIfSame(a, b).Equal(a) }
	return crud.Difference{
		Forced:  differs(was.Triggers, is.Triggers),
		Inputs:  differs(was.Environment, is.Environment) || differs(was.Sensitive, is.Sensitive) || !was.Directory.Equal(is.Directory),
		Scripts: !was.Commands.Equal(is.Commands) || !was.Interpreter.Equal(is.Interpreter),
		Read:    !script(was.Commands, "read").Equal(script(is.Commands, "read")),
		Drifted: !was.Dirty.Equal(is.Dirty),
	}
}

func (m model) step(difference crud.Difference) crud.Step {
	update := script(m.Commands, "update")
	return difference.Step(update.IsUnknown() || update.ValueString() != "")
}
