package script

import (
	"slices"
	"testing"

	"github.com/terrace/terrace/blueprint/value"
)

func TestPythonContext(t *testing.T) {
	b := newBench(t, map[string]string{"blob": "\xff\x00", "conf": "{{ x }}\n", "s.py": `
import copy, subprocess, sys
from cloudify import ctx, utils
from cloudify.state import ctx_parameters as inputs

ctx.logger.info("%s %r %r %r", ctx.deployment.id, inputs.n, inputs["list"], inputs.get("script_path"))
ctx.logger.warn("%r %r", ctx.get_resource("blob"), ctx.get_resource_and_render("conf", {"x": ctx.instance.id}))
ctx.logger.debug(open(ctx.download_resource("conf")).read().strip())
copy.deepcopy(ctx.node.properties)["port"] = len(utils.id_generator())
props = ctx.instance.runtime_properties
props["login"]["users"].append("me")
del props["old"]
props["early"] = 1
ctx.instance.update()
subprocess.check_call("ctx instance runtime-properties shell $(ctx instance runtime-properties early)", shell=True)
ctx.returns({"ok": 1.0})
sys.exit(0)
`})
	a := b.prepare("s.py", `"n": 2.0, "list": [null]`)
	a.Instance.Runtime = parse(t, `{"old": 1, "exact": 0.12345678901234567890}`).
		With("login", fields{"users": value.List(), "password": value.String("pw").Sensitive()}.value())
	a.run(t.Context()).printed("dep 2.0 [None] None", `warning: b'\xff\x00' b'web_1'`, "debug: {{ x }}").
		left(`{"exact": 0.12345678901234567890, "login": {"users": ["me"], "password": "(sensitive)"}, "early": 1, "shell": "1"}`)
	if got := a.result.Returned.String(); got != `{"ok":1.0}` {
		t.Errorf("returned %s", got)
	}
}

func TestPythonFailuresKeepTheirWrites(t *testing.T) {
	b := newBench(t, nil)
	const start = `import sys
from cloudify import ctx, manager
from cloudify.exceptions import *
ctx.instance.runtime_properties["made"] = True
`
	for _, test := range []struct{ script, kind, text string }{
		{"raise NonRecoverableError('never')", "final", "never"},
		{"raise RecoverableError('again')", "plain", "RecoverableError: again"},
		{"raise RecoverableError('soon', retry_after=1)", "retry", "soon"},
		{"raise OperationRetry('wait')", "retry", "wait"},
		{"ctx.operation.retry('later', retry_after=0)", "retry", "later"},
		{"ctx.abort_operation('stop')", "final", "stop"},
		{"1/0", "plain", "Traceback (most recent call last):\n    File"},
		{"sys.exit(4)", "plain", "exit status 4"},
		{"ctx.node.properties['port'] = 1", "final", "read-only"},
		{"ctx.instance.runtime_properties['bad'] = {1}", "final", "'bad' cannot be stored"},
		{"ctx.rest_token", "plain", "ctx.rest_token is not available"},
		{"ctx.get_resource('absent')", "final", "no file absent"},
		{"manager.get_rest_client().node_instances.list()", "final", "node_instances.list is not supported"},
	} {
		b.run(start+test.script, `"process": {"eval_python": true}`).failed(test.kind, test.text).left(`{"made": true}`)
	}
}

func TestPythonSecrets(t *testing.T) {
	a := newBench(t, nil).prepare(`
from cloudify.manager import get_rest_client
from cloudify_rest_client.exceptions import CloudifyClientError
secrets = get_rest_client().secrets
secrets.create("new", secrets.get("old").value + "!", is_hidden_value=True)
secrets.create(key="new", value={"v": secrets.get("new")["value"]}, update_if_exists=True)
secrets.delete("old")
for attempt in (lambda: secrets.get("old"), lambda: secrets.update("old", "x"), lambda: secrets.create("new", "x")):
    try:
        attempt()
    except CloudifyClientError as error:
        print(error.status_code)
`, "")
	secrets := secretMap{"old": value.String("hunter2").Sensitive()}
	a.Secrets = secrets
	a.run(t.Context()).printed("404", "404", "409")
	if len(secrets) != 1 || string(secrets["new"].JSON()) != `{"v":"hunter2!"}` {
		t.Errorf("the secrets are %v", secrets)
	}
	if !slices.Contains(a.concealed, "hunter2") || !slices.Contains(a.concealed, "hunter2!") {
		t.Errorf("concealed only %q", a.concealed)
	}
}
