package grammar

import (
	"maps"
	"sync"

	"github.com/terrace/terrace/blueprint/value"
)

func anything() shape { return of() }
func text() shape     { return of(value.KindString) }
func boolean() shape  { return of(value.KindBool) }
func integer() shape  { return of(value.KindInt) }
func number() shape   { return of(value.KindInt, value.KindFloat) }
func anyMap() shape   { return of(value.KindMap) }
func anyList() shape  { return of(value.KindList) }
func executor() shape { return oneOf("central_deployment_agent", "host_agent") }

// orCall also allows a map, which the parser then requires to be a function.
func orCall(s shape) shape { return s.or(value.KindMap) }

func (s shape) with(more fields) shape {
	s.fields = maps.Clone(s.fields)
	maps.Copy(s.fields, more)
	return s
}

var file = sync.OnceValue(func() shape {
	output := record(fields{"value": anything().required(), "description": text()}).named("output")
	output.hint = "write {value: VALUE}"
	label := record(fields{"values": anyList().required()}).named("label")
	importLine := mapOf(anyMap()).or(value.KindString)
	return record(fields{
		"tosca_definitions_version": oneOf(VersionNames()...).doc("The version of the language. The main file needs one."),
		"description":               text().since(DSL12),
		"metadata":                  anyMap(),
		"imports":                   listOf(importLine).doc("Paths, URLs, plugin:NAME or blueprint:ID, each with an optional NAMESPACE-- in front."),
		"dsl_definitions":           of(value.KindMap, value.KindList).since(DSL12).doc("A place for YAML anchors."),
		"inputs":                    mapOf(input()).doc("The values that a deployment is given with -i."),
		"node_templates":            mapOf(nodeTemplate()).doc("The nodes, by id."),
		"outputs":                   mapOf(output).doc("Values to show to people."),
		"capabilities":              mapOf(output).doc("Values that other deployments can read."),
		"workflows":                 mapOf(workflow()),
		"plan_checks":               planChecks().doc("Rules that every node's plan must pass."),
		"module_defaults":           anyMap().since(Terrace10).named("moduleDefaults").doc("Settings that lie beneath those of every Terraform module."),
		"resource_groups":           mapOf(text()).since(Terrace10).doc("For each name, an expression that selects resources."),
		"plugins":                   mapOf(plugin()),
		"data_types":                mapOf(derivable().with(fields{"description": text(), "version": text()})).since(DSL12),
		"node_types":                mapOf(derivable().with(fields{"interfaces": typeInterfaces(), "runtime_properties": properties()})),
		"relationships":             mapOf(derivable().with(fields{"source_interfaces": typeInterfaces(), "target_interfaces": typeInterfaces()})),
		"groups":                    mapOf(group()),
		"policies":                  mapOf(policy()).since(DSL13),
		"policy_types":              mapOf(record(fields{"source": text().required(), "properties": properties()})),
		"policy_triggers":           mapOf(record(fields{"source": text().required(), "parameters": properties()})),
		"labels":                    mapOf(label),
		"blueprint_labels":          mapOf(label),
		"resource_tags":             mapOf(anything()).since(DSL13),
		"deployment_settings": record(fields{
			"display_name": orCall(text()), "id_template": text(), "default_groups": anyList(), "default_schedules": mapOf(schedule()),
		}),
	})
})

func property() shape {
	return record(fields{
		"type":        text().doc("string, integer, float, boolean, list, dict, regex, textarea, or a data type."),
		"default":     anything(),
		"description": text(),
		"required":    boolean().since(DSL12),
	})
}

func properties() shape { return mapOf(property()).named("properties") }

func derivable() shape { return record(fields{"derived_from": text(), "properties": properties()}) }

func parameter() shape {
	return property().with(fields{"item_type": text().since(DSL14), "constraints": listOf(constraint())})
}

func input() shape {
	s := parameter().with(fields{
		"display_label": text().since(DSL13),
		"hidden":        boolean().since(DSL13),
		"display":       record(fields{"rows": integer()}),
	})
	s.hint = "to give it a default, write {default: VALUE}"
	return s.named("input")
}

func constraint() shape {
	bound, list, word := orCall(number()), orCall(anyList()), orCall(text())
	return record(fields{
		"equal":        bound.or(value.KindString, value.KindBool),
		"greater_than": bound, "greater_or_equal": bound, "less_than": bound, "less_or_equal": bound,
		"length": bound, "min_length": bound, "max_length": bound,
		"in_range": list, "valid_values": list,
		"pattern":   word.doc("A Python regular expression, anchored at the start only."),
		"filter_id": word, "deployment_id": word, "labels": list, "tenants": list, "name_pattern": anyMap(),
		"error_message": text().since(DSL15),
	}).named("constraint")
}

func operation(inputs shape) shape {
	return record(fields{
		"implementation":      text().doc("A script's path, URL or text, or PLUGIN.TASK."),
		"inputs":              inputs,
		"executor":            executor(),
		"max_retries":         integer().since(DSL11).doc("Attempts after the first. -1 is no limit."),
		"retry_interval":      number().since(DSL11).doc("Seconds between attempts."),
		"timeout":             number().doc("Seconds that one attempt may take."),
		"timeout_recoverable": boolean(),
	}).or(value.KindString)
}

func interfaces(inputs shape) shape { return mapOf(mapOf(operation(inputs))) }

func hooks() shape {
	hook := operation(anyMap()).named("hook")
	return record(fields{
		"before_plan":  hook.doc("Runs before the module is planned."),
		"before_apply": hook.doc("Runs before a plan is applied."),
		"after_apply":  hook.doc("Runs after an apply that succeeded."),
		"on_error":     hook.doc("Runs after the module has failed."),
	}).since(Terrace10).named("hooks").doc("Scripts to run around a module's commands.")
}

func retry() shape {
	s := record(fields{
		"errors":   orCall(listOf(orCall(text()))).doc("Regular expressions for the failures that are worth another try."),
		"attempts": orCall(integer()).doc("Tries in all. The default is 3."),
		"interval": orCall(number()).doc("Seconds between tries."),
	})
	s.advisory = true
	return s.since(Terrace10).named("retry").doc("When to try a module again.")
}

func workerQueue() shape {
	return orCall(text()).since(Terrace10).doc("The queue of the workers that must run the node's operations.")
}

func typeInterfaces() shape { return interfaces(mapOf(input())).named("typeInterfaces") }

func templateInterfaces() shape { return interfaces(anyMap()).named("interfaces") }

func planChecks() shape {
	check := record(fields{"rule": orCall(text()).required().doc("An expression that must be true."), "message": orCall(text())})
	check.advisory = true
	return orCall(listOf(check)).since(Terrace10).named("planChecks")
}

func counts() shape {
	count := orCall(integer())
	return record(fields{"default_instances": count, "min_instances": count, "max_instances": count.or(value.KindString)}).named("counts")
}

func condition() shape { return orCall(text().or(value.KindBool)).since(Terrace10) }

// nodeTemplate does not require type, since a file may only add relationships to another's node.
func nodeTemplate() shape {
	flag := orCall(boolean()).since(Terrace10)
	s := record(fields{
		"type":       text().doc("A node type, such as terraform.Module."),
		"properties": anyMap(),
		"interfaces": templateInterfaces(),
		"relationships": listOf(record(fields{
			"type": text().required(), "target": text().required(), "properties": anyMap(),
			"source_interfaces": templateInterfaces(), "target_interfaces": templateInterfaces(),
		})),
		"instances":     record(fields{"deploy": integer().required()}),
		"capabilities":  record(fields{"scalable": record(fields{"properties": counts()})}).since(DSL13),
		"when":          condition().doc("An expression over inputs. If it is false, the node is left out."),
		"for_each":      of(value.KindString, value.KindList, value.KindMap).since(Terrace10).doc("A list, a map, or an expression over inputs that gives one. Each key makes a node ID.KEY."),
		"renamed_from":  mapOf(text()).or(value.KindString).since(Terrace10).doc("The id that the node had before or, beside for_each, such an id for each key."),
		"hooks":         hooks(),
		"retry":         retry(),
		"worker_queue":  workerQueue(),
		"protect":       flag.doc("Refuse to remove the node, or to delete or replace anything in it."),
		"check_destroy": flag.doc("Refuse an apply that would delete a resource."),
		"plan_checks":   planChecks().doc("Rules that the node's plan must pass."),
	})
	const property = "move it into properties"
	s.misplaced = map[string]string{
		"source": property, "variables": property, "backend": property, "resource_config": property,
		"inputs":     "a module's are variables, in properties",
		"depends_on": "write relationships: [{type: cloudify.relationships.depends_on, target: NODE}]",
		"count":      "use for_each, when, or instances: {deploy: N}",
	}
	return s.named("node")
}

// workflow does not require mapping, since a file may only add keys to another's workflow.
func workflow() shape {
	filter := orCall(anyList()).or(value.KindString)
	step := record(fields{
		"operation": text(), "inputs": anyMap(), "workflow": text(), "parameters": anyMap(),
		"node_ids": filter, "node_instance_ids": filter, "type_names": filter,
		"where":                   orCall(text()).doc("An expression that selects instances."),
		"run_by_dependency_order": orCall(boolean()),
		"when":                    condition().doc("An expression over inputs and parameters. If it is false, the step is skipped."),
	})
	return record(fields{
		"mapping":      text(),
		"steps":        listOf(step).since(Terrace10).doc("Operations and workflows to run, one after another."),
		"parameters":   mapOf(parameter()),
		"is_cascading": boolean(),
		"availability_rules": record(fields{
			"available": boolean(), "node_instances_active": listOf(oneOf("all", "partial", "none")), "node_types_required": listOf(text()),
		}).since(DSL14),
	}).or(value.KindString)
}

func plugin() shape {
	packaging := text().since(DSL12)
	setting := record(fields{"type": text(), "description": text(), "display_label": text(), "value": anything()})
	return record(fields{
		"executor": executor().required(), "source": text(), "install": boolean(), "install_arguments": text().since(DSL11),
		"package_name": packaging, "package_version": packaging, "supported_platform": packaging,
		"distribution": packaging, "distribution_version": packaging, "distribution_release": packaging,
		"properties": mapOf(setting).since(DSL15), "properties_description": text().since(DSL15),
	})
}

func group() shape {
	trigger := record(fields{"type": text().required(), "parameters": anyMap()})
	return record(fields{
		"members":  listOf(text()).required(),
		"policies": mapOf(record(fields{"type": text().required(), "properties": anyMap(), "triggers": mapOf(trigger)})),
	})
}

func policy() shape {
	return record(fields{"type": oneOf("cloudify.policies.scaling").required(), "targets": listOf(text()).required(), "properties": counts()})
}

func schedule() shape {
	return record(fields{
		"workflow": text().required(), "workflow_parameters": anyMap(),
		"since": text().required(), "until": text(), "timezone": text(), "recurrence": text(), "weekdays": listOf(text()),
		"count": integer(), "slip": integer(), "stop_after_fail": boolean(), "default_enabled": boolean(),
		"execution_arguments": record(fields{
			"force": boolean(), "is_dry_run": boolean(), "wait_after_fail": integer(), "allow_custom_parameters": boolean(),
		}),
	})
}
