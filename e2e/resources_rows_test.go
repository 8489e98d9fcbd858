package e2e

import (
	"maps"
	"slices"
)

const rowSecret = "swordfish=barracuda"

func variable(v string) map[string]string { return map[string]string{"V": v} }

func (a arguments) with(more arguments) arguments {
	merged := maps.Clone(a)
	maps.Copy(merged, more)
	return merged
}

func (a arguments) without(name string) arguments {
	rest := maps.Clone(a)
	delete(rest, name)
	return rest
}

const writeObject = `echo "{\"v\": \"$V\"}" > object`

// fileResource keeps $V in a file, and leaves the result to read.
func fileResource() arguments {
	return arguments{
		"create": writeObject, "read": "cat object 2>/dev/null || true", "update": writeObject, "delete": "rm object",
		"environment": variable("a"),
	}
}

func protocolRows() []row {
	return slices.Concat(resultRows(), createRows(), refreshRows(), changeRows(), badOutputRows(), multiverseRows(), multiverseFaultRows())
}

func resultRows() (rows []row) {
	for name, c := range map[string]struct{ stdout, stored string }{
		"log_before":   {`log {x} foo{"a":"1"}`, `{"a":"1"}`},
		"two_objects":  {`{"z":"0"}\n{"a":"1"}\n\n`, `{"a":"1"}`},
		"empty_object": {`{}`, `{}`},
		"no_result":    {``, `null`},
		"log_after":    {`{"a":"1"}\ndone`, `{"a":"1"}`},
		"line_break":   {`{"a":"x\ny"}`, `{"a":"xy"}`},
		"flattening": {
			`{"a": 0, "a": "x", "b": true, "c": null, "d": 12345678901234567890, "e": 1.50, "f": 1e3, "g": [1,\n "a"], "h": {"a": {"b":1}}}`,
			`{"a":"x","b":"true","c":"","d":"12345678901234567890","e":"1.5","f":"1000","g":"[1, \"a\"]","h":"{\"a\": {\"b\":1}}"}`,
		},
	} {
		read := outcome{calls: "read {}", stored: c.stored}
		rows = append(rows, row{
			name: "data_" + name, kind: "data", first: arguments{"read": "printf '" + c.stdout + "'"},
			created: read, changed: read, removed: outcome{stored: "nothing"},
		})
	}
	return rows
}

func createRows() []row {
	file := fileResource()
	return []row{{
		name: "create_with_result", first: file.with(arguments{"create": writeObject + "; cat object"}),
		created: outcome{calls: "create a", stored: `{"v":"a"}`},
		changed: outcome{calls: `read a {"v":"a"}`, stored: `{"v":"a"}`},
		removed: outcome{calls: `read a {"v":"a"}; delete a {"v":"a"}`, stored: "nothing"},
	}, {
		name: "create_then_read", first: file,
		created: outcome{calls: "create a; read a {}", stored: `{"v":"a"}`},
	}, {
		name: "create_prints_a_list", first: file.with(arguments{"create": writeObject + `; echo '[{"a":"1"}]'`}),
		created: outcome{calls: "create a; read a {}", stored: `{"v":"a"}`},
	}, {
		name: "create_prints_a_list_without_read", first: file.without("read").with(arguments{"create": `echo '[{"a":"1"}]'`}),
		created: outcome{calls: "create a", stored: `{}`},
	}, {
		name: "create_logs_a_reply", first: file.with(arguments{"create": writeObject + `; echo '{"a":"1"}'; echo done`}),
		created: outcome{calls: "create a; read a {}", stored: `{"v":"a"}`},
	}, {
		name: "create_silent_without_read", first: file.without("read"),
		created: outcome{calls: "create a", stored: `{}`},
		changed: outcome{calls: "none"},
		removed: outcome{calls: "delete a {}"},
	}, {
		name: "create_fails", first: file.with(arguments{"create": "echo no quota >&2; echo so far; exit 3"}),
		created: outcome{calls: "create a", stored: "nothing", says: "create script failed: exit status 3 stderr: no quota stdout: so far script: cd"},
		then:    file, plan: "create",
		changed: outcome{calls: "create a; read a {}", stored: `{"v":"a"}`},
		onNodes: func(r *row) { r.created.stored = "tainted {}" },
	}, {
		name: "create_keeps_failing", first: file.with(arguments{"create": "touch object; false"}),
		plan: "create", replan: "create",
		removed: outcome{calls: "none", stored: "nothing"},
		onNodes: func(r *row) { r.removed.says = "its create script failed, so delete is not run" },
	}, {
		name: "create_builds_nothing", first: file.with(arguments{"create": "test -e again || kill -9 $$; " + writeObject}),
		outside: "touch again", plan: "replace",
		changed: outcome{stored: `{"v":"a"}`},
	}, {
		name: "first_read_fails", first: file.with(arguments{"read": "test -e up || { echo api down >&2; exit 1; }; cat object"}),
		created: outcome{stored: "tainted {}", says: "the create script succeeded, but the read script failed: exit status 1 stderr: api down"},
		outside: "touch up", plan: "replace",
		changed: outcome{calls: `read a {}; delete a {"v":"a"}; create a; read a {}`, stored: `{"v":"a"}`},
	}, {
		name: "first_read_is_blank", first: file.with(arguments{"read": "true"}),
		created: outcome{stored: "tainted {}", says: "the read script then printed no result"},
		plan:    "replace", replan: "replace",
		changed: outcome{calls: "read a {}; delete a {}; create a; read a {}", stored: "tainted {}"},
		removed: outcome{calls: "read a {}; delete a {}", stored: "nothing"},
	}, {
		name: "secret", first: file.with(arguments{
			"create": `echo "token $V" >&2; echo "{\"t\": \"$V\"}"; false`, "sensitive_environment": variable(rowSecret),
		}),
		created: outcome{calls: "create " + rowSecret, says: `stderr: token (sensitive) stdout: {"t": "(sensitive)"}`},
		plan:    "create", replan: "create",
	}, {
		name: "unicode", first: file.with(arguments{"create": `printf '{"v": "e\314\201"}' > object`}),
		changed: outcome{calls: "read a {\"v\":\"\u00e9\"}"},
		onNodes: func(r *row) { r.changed.calls = "read a {\"v\":\"e\u0301\"}" },
	}}
}

func refreshRows() []row {
	file, drift := fileResource(), `echo '{"v": "x"}' > object`
	failing := "test -e broken && { echo timed out >&2; exit 7; }; cat object"
	return []row{{
		name: "drift_without_read", first: file.without("read"), outside: drift,
		changed: outcome{calls: "none"},
	}, {
		name: "deleted_outside", first: file, outside: "rm object", plan: "create",
		changed: outcome{calls: `read a {"v":"a"}; create a; read a {}`, stored: `{"v":"a"}`},
	}, {
		name: "drift_updates", first: file, outside: drift, plan: "update",
		changed: outcome{calls: `read a {"v":"a"}; update a {"v":"a"}; read a {"v":"a"}`, stored: `{"v":"a"}`},
	}, {
		name: "drift_replaces", first: file.without("update"), outside: drift, plan: "replace",
		changed: outcome{calls: `read a {"v":"a"}; delete a {"v":"a"}; create a; read a {}`, stored: `{"v":"a"}`},
	}, {
		name: "read_fails", first: file.with(arguments{"read": failing}), outside: "touch broken",
		changed: outcome{calls: `read a {"v":"a"}`, stored: `{"v":"a"}`, says: `exit status 7 stderr: timed out script:`},
		removed: outcome{calls: `read a {"v":"a"}; delete a {"v":"a"}`, stored: "nothing", says: `stdin: {"v":"a"} environment: V=a`},
	}, {
		name: "read_is_mended", first: file.with(arguments{"read": failing}), outside: "touch broken",
		then: arguments{"read": `echo '{"w": 1}'`}, plan: "update",
		changed: outcome{calls: `read a {"v":"a"}; read a {"v":"a"}`, stored: `{"w":"1"}`},
	}, {
		name: "read_logs_after", first: file, outside: "echo done >> object",
		changed: outcome{calls: `read a {"v":"a"}`, stored: `{"v":"a"}`},
	}, {
		name: "unreadable_is_mended", first: file, outside: `echo '{"v": ' > object`,
		then: arguments{"read": `echo '{"w": 1}'`}, plan: "update",
		changed: outcome{calls: `read a {"v":"a"}; read a {"v":"a"}`, stored: `{"w":"1"}`},
	}}
}

func changeRows() []row {
	file, toB := fileResource(), arguments{"environment": variable("b")}
	return []row{{
		name: "environment_updates", first: file, then: toB, plan: "update",
		changed: outcome{calls: `read a {"v":"a"}; update b {"v":"a"}; read b {"v":"a"}`, stored: `{"v":"b"}`},
		removed: outcome{calls: `read b {"v":"b"}; delete b {"v":"b"}`},
	}, {
		name: "update_with_result", first: file.with(arguments{"update": writeObject + "; cat object"}), then: toB, plan: "update",
		changed: outcome{calls: `read a {"v":"a"}; update b {"v":"a"}`, stored: `{"v":"b"}`},
	}, {
		name: "update_fails", first: file.with(arguments{"update": "echo locked >&2; false"}), then: toB, plan: "update", replan: "update",
		changed: outcome{stored: `{"v":"a"}`, says: "update script failed: exit status 1 stderr: locked"},
		removed: outcome{calls: `read a {"v":"a"}; delete a {"v":"a"}`},
	}, {
		name: "environment_replaces", first: file.without("update"), then: toB, plan: "replace",
		changed: outcome{calls: `read a {"v":"a"}; delete a {"v":"a"}; create b; read b {}`, stored: `{"v":"b"}`},
	}, {
		name: "sensitive_updates", first: file, then: arguments{"sensitive_environment": map[string]string{"KEY": rowSecret}}, plan: "update",
		changed: outcome{calls: `read a {"v":"a"}; update a {"v":"a"}; read a {"v":"a"}`},
	}, {
		name: "directory_updates", first: file.with(arguments{"update": `echo "{\"v\": \"$OLDPWD\"}" > object`}),
		then: arguments{"working_directory": "/"}, plan: "update",
		changed: outcome{stored: `{"v":"/"}`},
	}, {
		name: "triggers_replace", first: file.with(arguments{"triggers": variable("1")}), then: arguments{"triggers": variable("2")}, plan: "replace",
		changed: outcome{calls: `read a {"v":"a"}; delete a {"v":"a"}; create a; read a {}`},
	}, {
		name: "script_is_stored", first: file, then: arguments{"create": "false", "delete": "printf 'and so; ' >> calls"}, plan: "update",
		changed: outcome{calls: `read a {"v":"a"}`, stored: `{"v":"a"}`},
		removed: outcome{calls: `read a {"v":"a"}; delete a {"v":"a"}; and so`},
	}, {
		name: "interpreter_is_stored", first: file, then: arguments{"interpreter": []string{"env", "V=i", "sh", "-c"}}, plan: "update",
		changed: outcome{calls: `read a {"v":"a"}`},
		removed: outcome{calls: `read i {"v":"a"}; delete i {"v":"a"}`},
	}, {
		name: "delete_prints_rubbish", first: file.with(arguments{"delete": `echo '{"a'`}),
		removed: outcome{stored: "nothing"},
	}, {
		name: "delete_fails", first: file.with(arguments{"delete": "echo in use >&2; false"}),
		removed: outcome{stored: `{"v":"a"}`, says: "delete script failed: exit status 1 stderr: in use"},
	}}
}

// badOutputRows misbehave at the first create only.
func badOutputRows() (rows []row) {
	for name, c := range map[string]struct{ script, says string }{
		"malformed":      {`echo '{"v": '`, "no complete JSON object; print the result as one object, and send logs to stderr"},
		"endless":        {"yes $(printf %0999d 0)", "it printed more than the limit of 32 MiB"},
		"holds_its_pipe": {"cat object; while test -e object; do sleep 0.2; done &", "start that process with >/dev/null"},
		"killed":         {"kill -9 $$", "signal: killed"},
	} {
		create := writeObject + "; test -e again && exit; echo about " + name + " >&2; " + c.script
		rows = append(rows, row{
			name: name, first: fileResource().with(arguments{"create": create}),
			created: outcome{calls: "create a", stored: "tainted {}", says: c.says + " stderr: about " + name},
			outside: "touch again", plan: "replace",
			changed: outcome{calls: `read a {}; delete a {"v":"a"}; create a; read a {}`, stored: `{"v":"a"}`},
		})
	}
	return rows
}

// queue keeps its data in a file, which is also its result. A file named for an event runs before it.
func queue() arguments {
	return arguments{"id_key": "name", "data": `{"name": "jobs"}`, "script": `test -e "$1" && . "./$1"
case $1 in
create | update) printf %s "$in" | tee object ;;
read) cat object 2>/dev/null || echo '{"name": ""}' ;;
delete) rm object ;;
esac`}
}

func multiverseRows() []row {
	const jobs, stored = `{"name": "jobs"}`, `{"name":"jobs"}`
	return []row{{
		name: "mv_life", kind: "multiverse", first: queue(), then: arguments{"data": `{"name": "mail"}`}, plan: "update",
		created: outcome{calls: "create " + jobs, stored: stored},
		changed: outcome{calls: "read " + jobs + `; update {"name": "mail"}`, stored: `{"name":"mail"}`},
		removed: outcome{calls: `read {"name": "mail"}; delete mail`, stored: "nothing"},
	}, {
		name: "mv_any_data", kind: "multiverse", first: queue().with(arguments{"data": " not JSON\n", "script": `echo '{"name": "n"}'`}),
		created: outcome{calls: "create  not JSON\n"},
		removed: outcome{stored: "nothing"},
	}, {
		name: "mv_types", kind: "multiverse", first: queue().with(arguments{"data": "{\"name\": 7, \"b\": true,\n\"l\": [1,\n 2], \"m\": {\"a\": 1}}"}),
		created: outcome{stored: `{"b":"true","l":"[1, 2]","m":"{\"a\": 1}","name":"7"}`},
		removed: outcome{calls: "read {\"name\": 7, \"b\": true,\n\"l\": [1,\n 2], \"m\": {\"a\": 1}}; delete 7"},
	}, {
		name: "mv_read_replaces", kind: "multiverse", first: queue().with(arguments{"data": "{}", "script": `cat new || echo '{"name": "old"}'`}),
		outside: `echo '{"name": "new", "depth": 3}' > new`,
		changed: outcome{calls: "read {}", stored: `{"depth":"3","name":"new"}`},
		removed: outcome{calls: "read {}; delete new"},
	}, {
		name: "mv_leaves_its_data", kind: "multiverse", first: queue(), outside: `echo '{"name": "other"}' > object`,
		changed: outcome{calls: "read " + jobs, stored: `{"name":"other"}`},
		onNodes: func(r *row) {
			r.plan, r.changed = "update", outcome{calls: "read " + jobs + "; update " + jobs, stored: stored}
		},
	}, {
		name: "mv_deleted_outside", kind: "multiverse", first: queue(), outside: "rm object", plan: "create",
		changed: outcome{calls: "read " + jobs + "; create " + jobs, stored: stored},
	}}
}

func multiverseFaultRows() []row {
	const jobs, stored = `{"name": "jobs"}`, `{"name":"jobs"}`
	badCreate := func(name, prints, says string) row {
		script := `test "$1" = create && ! test -e again && { printf %s "$in" > object; ` + prints + "; exit; }\n"
		return row{
			name: name, kind: "multiverse", first: queue().with(arguments{"script": script + queue()["script"].(string)}),
			created: outcome{stored: "tainted {}", says: says},
			outside: "touch again", plan: "replace",
			changed: outcome{calls: "read " + jobs + "; delete jobs; create " + jobs, stored: stored},
		}
	}
	return []row{
		badCreate("mv_no_id", `echo '{"other": 1}'`, `no string or number under "name", which id_key names stdout: {"other": 1}`),
		badCreate("mv_list_id", `echo '{"name": []}'`, `which id_key names stdout: {"name": []}`),
		badCreate("mv_log_before", "echo hello; cat object", "not one JSON object and nothing else; send logs to stderr stdout: hello"),
		{
			name: "mv_update_fails", kind: "multiverse", first: queue(), outside: "echo 'echo too large >&2; exit 4' > update",
			then: arguments{"data": `{"name": "mail"}`}, plan: "update", replan: "update",
			changed: outcome{stored: stored, says: "exit status 4 stderr: too large"},
			removed: outcome{calls: "read " + jobs + "; delete jobs"},
		}, {
			name: "mv_delete_fails", kind: "multiverse", first: queue(), outside: "echo 'echo not empty >&2; exit 5' > delete",
			removed: outcome{stored: stored, says: "exit status 5 stderr: not empty"},
		},
	}
}

func refusedPlanRows() []row {
	return []row{{
		name: "script_and_environment", first: fileResource(), then: arguments{"delete": "true", "environment": variable("b")}, plan: "error",
		changed: outcome{stored: `{"v":"a"}`, says: "apply the new scripts first"},
	}, {
		name: "read_prints_a_list", first: fileResource(), outside: `echo '[{"v":"a"}]' > object`, plan: "error",
		changed: outcome{stored: `{"v":"a"}`, says: "no complete JSON object"},
	}, {
		name: "read_is_killed", first: fileResource().with(arguments{"read": "cat object || kill -9 $$"}), outside: "rm object", plan: "error",
		changed: outcome{stored: `{"v":"a"}`, says: "signal: killed"},
	}, {
		name: "data_fails", kind: "data", first: arguments{"read": "test -e broken && { echo no route >&2; exit 2; }; true"},
		outside: "touch broken", plan: "error",
		changed: outcome{says: "no route"},
	}, {
		name: "mv_read_fails", kind: "multiverse", first: queue(), outside: "echo 'echo denied >&2; exit 6' > read", plan: "error",
		changed: outcome{stored: `{"name":"jobs"}`, says: "denied"},
	}}
}
