package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/listdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/mapdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terrace/terrace/cmd/internal/tfprovider"
	"github.com/terrace/terrace/plugins/crud"
)

const (
	typeName      = "shell_script"
	commandsBlock = "lifecycle_commands"
)

type model struct {
	settings
	Commands  types.List   `tfsdk:"lifecycle_commands"`
	Directory types.String `tfsdk:"working_directory"`
	Triggers  types.Map    `tfsdk:"triggers"`
	Output    types.Map    `tfsdk:"output"`
	ID        types.String `tfsdk:"id"`
	Dirty     types.Bool   `tfsdk:"dirty"`
	ReadError types.String `tfsdk:"read_error"`
}

func (scriptResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = typeName
}

func (scriptResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	optionalMap := func(sensitive bool, description string) schema.Attribute {
		return schema.MapAttribute{
			Optional: true, Computed: true, Sensitive: sensitive, ElementType: types.StringType, Description: description,
			Default: mapdefault.StaticValue(tfprovider.Map(nil)),
		}
	}
	optionalString := func(fallback, description string) schema.Attribute {
		return schema.StringAttribute{Optional: true, Computed: true, Default: stringdefault.StaticString(fallback), Description: description}
	}
	resp.Schema.Attributes = map[string]schema.Attribute{
		"environment":           optionalMap(false, environmentDoc),
		"sensitive_environment": optionalMap(true, sensitiveDoc),
		"triggers":              optionalMap(false, "Any change replaces the resource."),
		"working_directory":     optionalString(".", directoryDoc),
		"interpreter": schema.ListAttribute{
			Optional: true, Computed: true, ElementType: types.StringType, Description: interpreterDoc,
			Default: listdefault.StaticValue(types.ListValueMust(types.StringType, nil)),
		},
		"dirty": schema.BoolAttribute{
			Optional: true, Computed: true, Default: booldefault.StaticBool(false), Description: "Set when read has found drift.",
		},
		"read_error": schema.StringAttribute{Computed: true, Description: "Why the last read failed, if it did."},
		"output":     schema.MapAttribute{Computed: true, ElementType: types.StringType, Description: outputDoc},
		"id":         schema.StringAttribute{Computed: true},
	}
	resp.Schema.Blocks = map[string]schema.Block{commandsBlock: schema.ListNestedBlock{
		Validators: exactlyOne(),
		NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
			"create": schema.StringAttribute{Required: true},
			"read":   optionalString("", "Prints the resource as a JSON object, or nothing if it is gone."),
			"update": optionalString("", "Without it, a change replaces the resource."),
			"delete": schema.StringAttribute{Required: true},
		}},
	}}
}

func exactlyOne() []validator.List {
	return []validator.List{listvalidator.IsRequired(), listvalidator.SizeBetween(1, 1)}
}

// script returns one of a block's scripts, which a plan may not know.
func script(block types.List, event string) types.String {
	for _, element := range block.Elements() {
		if commands, ok := element.(types.Object); ok && !commands.IsUnknown() {
			text, _ := commands.Attributes()[event].(types.String)
			return text
		}
	}
	return types.StringUnknown()
}

func scriptsOf(block types.List) crud.Scripts {
	text := func(event string) string { return script(block, event).ValueString() }
	return crud.Scripts{Create: text("create"), Read: text("read"), Update: text("update"), Delete: text("delete")}
}

func (m model) result() *crud.Result {
	return &crud.Result{ID: m.ID.ValueString(), Strings: tfprovider.Strings(m.Output)}
}
