package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"golang.org/x/text/unicode/norm"

	"github.com/terrace/terrace/cmd/internal/tfprovider"
	"github.com/terrace/terrace/plugins/crud"
)

type scriptResource struct {
	tfprovider.NoImport
	provider *shellProvider
}

// unfinishedKey, in the private state, marks a create that left no result. Such
// a resource stays stored until delete has run or read has found it.
const unfinishedKey = "unfinished"

// unreadableKey marks a last read that gave no answer: it hung, was killed or printed
// nonsense. The plan makes that an error, since only it can tell whether it mends the script.
const unreadableKey = "unreadable"

// private is the framework's private state, whose type is not exported.
type private interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
}

func marked(ctx context.Context, state private, key string) bool {
	mark, _ := state.GetKey(ctx, key) // only a malformed key fails
	return len(mark) > 0
}

func (r scriptResource) prepare(ctx context.Context, m model, former settings) (crud.Shell, tfprovider.Call) {
	return r.provider.prepare(ctx, scriptsOf(m.Commands), m.Directory, m.settings, former)
}

func (r scriptResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var m model
	if resp.Diagnostics.Append(req.Plan.Get(ctx, &m)...); resp.Diagnostics.HasError() {
		return
	}
	defer r.provider.takeTurn()()
	shell, call := r.prepare(ctx, m, settings{})
	result, err := shell.Create(ctx)
	if call.Failed(err, &resp.Diagnostics) {
		if crud.Refusal(err) {
			return
		}
		// What is stored beside an error is tainted.
		result = &crud.Result{ID: crud.NewID()}
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, unfinishedKey, []byte("true"))...)
	}
	m.ID, m.Output = types.StringValue(result.ID), tfprovider.Map(result.Strings)
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}

func (r scriptResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var m model
	// A script that lacks one of the provider's variables might take the resource for gone.
	if resp.Diagnostics.Append(req.State.Get(ctx, &m)...); resp.Diagnostics.HasError() || r.provider.incomplete {
		return
	}
	defer r.provider.takeTurn()()
	shell, call := r.prepare(ctx, m, settings{})
	stored, unfinished := m.result(), marked(ctx, req.Private, unfinishedKey)
	found, err := shell.Read(ctx, stored)
	if m.ReadError.ValueString() != "" {
		m.ReadError = types.StringValue("")
	}
	var unreadable []byte
	if err != nil && !crud.Refusal(err) {
		unreadable = []byte("true")
	}
	resp.Diagnostics.Append(resp.Private.SetKey(ctx, unreadableKey, unreadable)...)
	switch {
	case err != nil && ctx.Err() != nil:
		call.Failed(err, &resp.Diagnostics)
	case err != nil:
		// An error here would also stop the plan that corrects the script.
		// The id keeps Terraform from folding several warnings into one.
		resp.Diagnostics.AddWarning("Read failed, so "+stored.ID+" is taken to be as stored", call.Describe(err))
		m.ReadError = types.StringValue(call.Describe(err))
	case found == nil && !unfinished:
		resp.State.RemoveResource(ctx)
		return
	case found == nil:
	case unfinished:
		m.Output = tfprovider.Map(found.Strings)
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, unfinishedKey, nil)...)
	case !sameOutput(stored.Strings, found.Strings):
		m.Dirty = types.BoolValue(true)
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}

// sameOutput allows for Terraform, which normalises the Unicode of all that it stores.
func sameOutput(stored, found map[string]string) bool {
	for key, text := range found {
		if kept, ok := stored[norm.NFC.String(key)]; !ok || kept != norm.NFC.String(text) {
			return false
		}
	}
	return len(stored) == len(found)
}

func (r scriptResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var was, m model
	resp.Diagnostics.Append(req.State.Get(ctx, &was)...)
	if resp.Diagnostics.Append(req.Plan.Get(ctx, &m)...); resp.Diagnostics.HasError() {
		return
	}
	defer r.provider.takeTurn()()
	shell, call := r.prepare(ctx, m, was.settings)
	var result *crud.Result
	var err error
	switch m.step(compare(was, m)) {
	case crud.Update:
		result, err = shell.Update(ctx, was.result())
	case crud.Reread:
		if result, err = shell.Read(ctx, was.result()); result == nil && err == nil {
			resp.Diagnostics.AddWarning("The new read script printed no result", "The next plan will take the resource for gone, and create it.")
		}
	}
	if call.Failed(err, &resp.Diagnostics) {
		return
	}
	if m.Output = was.Output; result != nil {
		m.Output = tfprovider.Map(result.Strings)
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}

func (r scriptResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var m model
	if resp.Diagnostics.Append(req.State.Get(ctx, &m)...); resp.Diagnostics.HasError() {
		return
	}
	defer r.provider.takeTurn()()
	shell, call := r.prepare(ctx, m, settings{})
	stored := m.result()
	err := shell.Delete(ctx, stored)
	// A create that was cut short may have built nothing, and the stored script would refuse for ever.
	if crud.Refusal(err) && len(stored.Strings) == 0 {
		if found, readErr := shell.Read(ctx, stored); found == nil && readErr == nil {
			resp.Diagnostics.AddWarning("Delete failed, but read finds nothing of "+stored.ID, call.Describe(err))
			return
		}
	}
	call.Failed(err, &resp.Diagnostics)
}
