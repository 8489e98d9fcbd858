package script

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// converse runs lines of the form "ARGUMENTS => OUTPUT" through ctx. An error's output ends in "!".
func converse(t *testing.T, a *attempt, lines string) *attempt {
	t.Helper()
	script, want := "#!/bin/sh\n", []string{}
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		args, output, _ := strings.Cut(line, "=>")
		script += "ctx " + args + " || printf '  !'; echo\n"
		if output, failed := strings.CutSuffix(strings.TrimSpace(output), "!"); failed {
			want = append(want, "ctx: "+output, "  !")
		} else {
			want = append(want, output)
		}
	}
	a.Inputs = a.Inputs.Without("script_path").With("script_source", value.String(script))
	return a.run(t.Context()).printed(want...)
}

func TestCtxReads(t *testing.T) {
	a := newBench(t, nil).prepare("", "")
	a.Instance.HostIP = "192.0.2.1"
	converse(t, a, `
		node name => web
		node type => Web
		instance id => web_1
		instance index => 1
		instance host-ip => 192.0.2.1
		deployment id => dep
		blueprint id => bp
		execution-id => run-1
		workflow_id => install
		operation name => lifecycle.create
		operation retry-number =>
		operation retry-number -j => 0
		-t 5 operation max-retries => 3
		node properties items => {"z-z": ["a", {"on": true}], "a": null}
		node properties 'items.z-z[1].on' => True
		-j node properties 'items.z-z[0]' => "a"
		node properties items.a =>
		node properties get absent fallback => fallback
		node properties items.b => there is no property items.b!
		node properties port 1 => node properties are read-only; write to instance runtime-properties!
		blueprint di => blueprint has no "di"; it has id!
		target node id => only a relationship operation has a target; use node or instance!`)
}

func TestCtxWrites(t *testing.T) {
	a := newBench(t, nil).prepare("", "")
	a.Instance.Runtime = parse(t, `{"old": 1, "list": [1, 2], "example.com": "stale"}`).With("login", value.Map(value.Entry{Key: "password", Value: value.String("pw").Sensitive()}))
	converse(t, a, `
		instance runtime-properties text -5 =>
		instance runtime-properties a.b.c @12345678901234567890.10 =>
		instance runtime-properties 'list[1]' @false =>
		--json-arg-prefix=% instance runtime-properties at @home =>
		-- instance runtime-properties dash -j =>
		instance runtime-properties example.com fresh =>
		instance runtime-properties example.com => fresh
		instance runtime-properties login.user me =>
		instance runtime-properties login.password => pw
		instance runtime-properties pop old => 1
		instance runtime-properties pop old => there is no property old!
		instance runtime-properties get old => 
		instance runtime-properties 'list[2]' x => cannot write list[2]: there is no item 2!
		instance runtime-properties text.x y => cannot write text.x: what would hold x is string, not a map!
		instance runtime-properties text two words => too many arguments; quote a value that has spaces, and join a path with dots!`,
	).left(`{"text": "-5", "a": {"b": {"c": 12345678901234567890.10}}, "list": [1, false], "at": "@home", "dash": "-j", "example.com": "fresh",
		"login": {"password": "(sensitive)", "user": "me"}}`)
}

func TestRelationshipOperation(t *testing.T) {
	b := newBench(t, nil)
	relate := func(a *attempt) *attempt {
		a.Source, a.Target = b.instance("app"), a.Instance
		return a
	}
	converse(t, relate(b.prepare("", "")), `
		type => relationship-instance
		source node id => app
		target instance runtime-properties peer app =>
		node id => a relationship operation has no node of its own; use source node or target node!`).left(`{"peer": "app"}`)
	a := relate(b.prepare(`
from cloudify import ctx
ctx.target.instance.runtime_properties["peer"] = ctx.source.instance.id
ctx.source.instance.runtime_properties["port"] = ctx.target.node.properties["port"]`, ""))
	a.run(t.Context()).printed().left(`{"peer": "app_1"}`)
	if got := a.Source.Runtime.String(); got != `{"port":80}` {
		t.Errorf("the source has %s", got)
	}
}

func TestCtxOutcomes(t *testing.T) {
	b := newBench(t, nil)
	b.run("#!/bin/sh\nctx logger warn a '--> b' @1; ctx logger debug c", "").printed("warning: a --> b 1", "debug: c")
	if a := b.run("#!/bin/sh\nctx abort-operation no || echo on", "").failed("final", "no"); len(a.log) != 1 || a.log[0] != "on" {
		t.Errorf("printed %q", a.log)
	}
	a := b.run("#!/bin/sh\nctx retry-operation later @1.5; exit 7", "").failed("retry", "later")
	if retry, _ := errors.AsType[*plugins.RetryError](a.err); retry == nil || *retry.After != 1500*time.Millisecond {
		t.Errorf("asked for %v", retry)
	}
	if a := b.run("#!/bin/sh\nctx returns '@{\"a\": 1}'; echo '{\"a\": 2}'", "").printed(`{"a": 2}`); a.result.Returned.String() != `{"a":1}` {
		t.Errorf("returned %s", a.result.Returned)
	}
	b.run("#!/bin/sh\nctx returns 1; ctx retry-operation; true", "").failed("final", "only one of")
	b.run("#!/bin/sh\nctx instance runtime-properties made yes; exit 1", "").failed("plain", "exit status 1").left(`{"made": "yes"}`)
}

func TestUnresolvedPropertyFailsOnlyWhenRead(t *testing.T) {
	b := newBench(t, map[string]string{
		"good": "{{ ctx.node.properties.config.good }}", "bad": "{{ ctx.node.properties.config.bad }}", "whole": "{{ ctx.node.properties }}",
	})
	run := func(script string) *attempt {
		a := b.prepare(script, "")
		a.Instance.Properties = fields{"config": fields{"good": value.Int(1), "bad": value.Unknown()}.value()}.value()
		a.Instance.Unresolved = errors.New("no such secret")
		return a.run(t.Context())
	}
	const properties = "import json\nfrom cloudify import ctx\nconfig = ctx.node.properties['config']\n"
	run("#!/bin/sh\nctx node properties config.good; ctx get-resource-and-render good").printed("11")
	run(properties + "print(config['good'])").printed("1")
	for _, script := range []string{
		"#!/bin/sh\nctx node properties config.bad.deeper", "#!/bin/sh\nctx node properties config",
		"#!/bin/sh\nctx get-resource-and-render bad", "#!/bin/sh\nctx get-resource-and-render whole",
		properties + "config.get('bad')", properties + "dict(config)", properties + "json.dumps(config)",
	} {
		run(script).failed("plain", "no such secret")
	}
}

func TestMapsInTemplates(t *testing.T) {
	newBench(t, map[string]string{
		"t": "{% for k, v in m|dictsort %}{{ k }}{% endfor %} {% for k, v in m|items %}{{ k }}{% endfor %} " +
			"{% for k in m %}{{ k }}{% endfor %} {{ m.values() }} {{ 'a' in m }} {{ 'full' if m.a else 'empty' }}",
	}).run(`#!/bin/sh
		ctx get-resource-and-render t '@{"template_variables": {"m": {"z": 1, "a": {}}}}'`, "").printed("az za za [1, {}] True empty")
}

func TestFiltersAndMethodsAgreeWithJinja(t *testing.T) {
	b := newBench(t, map[string]string{
		"t": "{{ '%s:%s %05d %.2f %x %% %-5s|%d'|format('h', 80, 80, 80, 80, true, 1.5) }} {{ '%(a)s'|format(a=[1]) }} " +
			"{{ [3, 1, 2]|reverse|list }} {{ 'abc'|reverse }} {{ []|reverse|length }} {{ true|int }}{{ false|int }}{{ '7'|int }}",
		"methods": "{{ 'a=b=c'.split('=', 1) }} {{ 'a=b=c'.rsplit('=', 1) }} {{ 'a=b'.split('=', 0) }} {{ 'a=b=c'.split('=') }} " +
			"{{ 'a=b=c'.count('=') }} {{ 'a'.upper() }} {{ true|float }} {{ ' a  b'.split()|join('+') }}",
		"few": "{{ '%s %s'|format(1) }}", "many": "{{ '%s'|format(1, 2) }}", "unfit": "{{ '%d'|format('a') }}",
	})
	b.run("#!/bin/sh\nctx get-resource-and-render t", "").printed("h:80 00080 80.00 50 % True |1 [1] [2, 1, 3] cba 0 107")
	b.run("#!/bin/sh\nctx get-resource-and-render methods", "").printed("['a', 'b=c'] ['a=b', 'c'] ['a=b'] ['a', 'b', 'c'] 2 A 1.0 a+b")
	for name, want := range map[string]string{"few": "%s has no argument", "many": "too many arguments", "unfit": "%d cannot take"} {
		b.run("#!/bin/sh\nctx get-resource-and-render "+name, "").failed("plain", want)
	}
}

func TestARunawayTemplateStopsWithItsScript(t *testing.T) {
	b := newBench(t, map[string]string{
		"recursive": "{% macro a() %}{{ a() }}{% endmacro %}{{ a() }}",
		"endless":   "{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}",
	})
	b.run("#!/bin/sh\nctx get-resource-and-render recursive", "").failed("plain", "calls or includes itself")
	b.run("#!/bin/sh\nctx -t 0.2 get-resource-and-render endless", "").failed("plain", "does not answer")
}

func TestResources(t *testing.T) {
	b := newBench(t, map[string]string{
		"plain": "as it is\n", "broken": "{{ 'a%s' % 'b' }}", "unclosed": "{% if x %}",
		"t/conf": "{{ ctx.node.id }} {{ on }} [{{ absent }}] {{ n }} {{ ctx.node.properties['items']['z-z'] }}\n" +
			"{% for k, v in map.items() %}{{ k }}={{ v }} {% endfor %}{{ map.get('q', 5) }} {{ map | tojson }}\n",
	})
	b.run(`#!/bin/sh -e
		cd "$dir"
		ctx download-resource-and-render t/conf out '@{"template_variables": {"on": true, "n": 2.0, "map": {"z": 1, "a": [2]}}}'
		echo; cat out; echo .
		cat "$(ctx download-resource plain '@{"target_path": "copy"}')"
		cat "$(ctx download-resource-and-render plain)"
		ctx get-resource t/../plain`, `"dir": "`+t.TempDir()+`"`,
	).printed("out", "web True [] 2.0 ['a', {'on': True}]", `z=1 a=[2] 5 {"a":[2],"z":1}.`, "as it is", "as it is", "as it is")
	for args, want := range map[string]string{
		"download-resource absent":                                            "the blueprint has no file absent",
		"download-resource ../plain":                                          "stay inside it",
		"get-resource-and-render broken":                                      "use the format filter",
		"get-resource-and-render unclosed":                                    "cannot render unclosed",
		`get-resource-and-render plain '@{"template_variables": {"ctx": 1}}'`: "may not hold ctx",
	} {
		b.run("#!/bin/sh\nctx "+args, "").failed("plain", want)
	}
}
