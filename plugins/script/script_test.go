package script

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

func TestHowAScriptRuns(t *testing.T) {
	b := newBench(t, map[string]string{
		"s/bash.sh":  "#!/usr/bin/env bash\necho ${BASH_VERSION:+bash}; ls $(dirname $0); cat",
		"bare":       "echo sh $#",
		"windows.sh": "\uFEFF#!/bin/sh\r\necho clean\r\necho done\r\n",
		"env.py":     "#!/usr/bin/env python3\nimport os; print(os.environ.get('x'))",
		"python.txt": "from cloudify import ctx; print(ctx.node.id)",
		"lost.sh":    "#!/no/such/shell\n",
	})
	b.run("./s/bash.sh", "").printed("bash", "bash.sh")
	b.run("bare", "").printed("sh 0")
	b.run("bare", `"process": {"args": [1, "two three"], "command_prefix": "A=b sh"}`).printed("sh 3")
	b.run("windows.sh", "").printed("clean", "done")
	b.run("env.py", `"x": 1`).printed("None")
	b.run("env.py", `"x": 1, "process": {"eval_python": false}`).printed("1")
	b.run("python.txt", `"process": {"eval_python": true}`).printed("web")
	b.run("\n    #!/bin/sh\n    true\n    pwd\n", `"process": {"cwd": "/"}`).printed("/")
	b.run("  if True:\n    print(__name__)\n", "").printed("__main__")
	b.run("#!/usr/bin/env python\nfrom cloudify import ctx\nprint(ctx.type)", "").printed("node-instance")
	b.run("x=$((1+1))\n/bin/echo $x", "").printed("2")
	b.run("lost.sh", "").failed("final", "interpreter /no/such/shell is not installed")
	b.run("s/absent.sh", "").failed("final", "the blueprint has no file s/absent.sh")
	b.run("bare", `"script_source": "a"`).failed("final", "exactly one of")
	b.run("bare", `"process": {"args": "a"}`).failed("final", "process.args must be list")
	b.run("bare", `"process": {"cwd": "/no/such"}`).failed("plain", "no directory /no/such")
	b.run("bare", `"a=b": 1`).failed("final", "cannot be an environment variable")
	b.run("bare", `"big": "`+strings.Repeat("x", 3<<20)+`"`).failed("final", "big is too large")
}

func TestASecretIsNeverShellText(t *testing.T) {
	b, secret := newBench(t, map[string]string{"first": `echo "$1"`}), value.String("a; echo b").Sensitive()
	run := func(key string, setting value.Value) *attempt {
		a := b.prepare("first", "")
		a.Inputs = a.Inputs.With("password", secret).With("process", value.Map().With(key, setting))
		return a.run(t.Context())
	}
	run("args", value.List(secret)).failed("final", "process.args holds a secret")
	run("command_prefix", secret).failed("final", "process.command_prefix holds a secret")
	run("args", value.Strings(`"$password"`)).printed("a; echo b")
}

func TestPythonIsNeverTakenForShell(t *testing.T) {
	for _, text := range []string{
		"x = 1\n", "import os\n", "y = (\n a if b\n else c\n)\n", "'''\necho hi\n'''\n", "x = 'a\\\necho hi'\n",
		"y = [\n a for a\n in b]\n", "print ('a')\n", "# echo hi\n", "y = (\n a in(b))\n", "assert x\n",
	} {
		if hasShellCommand(text) {
			t.Errorf("%q is taken for shell", text)
		}
	}
	if !hasShellCommand("set -e\necho \"$x\"\n") {
		t.Error("plain shell needs a start of Python")
	}
}

func TestEnvironment(t *testing.T) {
	t.Setenv("inherited", "old")
	t.Setenv("kept", "kept")
	newBench(t, nil).run(
		"#!/bin/sh\n"+`printf '%s\n' "$inherited" "$kept" "$text" "$one" "$yes" "$list" "$map" "$null" "$both" "${process-}${script_source-}."; ctx node id`,
		`"inherited": "new", "text": "a $b 'c'", "one": 1.0, "yes": true, "list": [1, "a"], "map": {"k": null}, "null": null,
		 "both": 1, "PATH": "/bin", "process": {"env": {"both": 2}}`,
	).printed("new", "kept", "a $b 'c'", "1.0", "true", `[1, "a"]`, `{"k": null}`, "None", "2", ".", "web")
}

func TestFailureShowsTheLastLines(t *testing.T) {
	b := newBench(t, map[string]string{"f.sh": "seq 100; echo why > /dev/stderr; exit 3"})
	b.run("f.sh", "").failed("plain", "f.sh failed: exit status 3\n  82\n").failed("plain", "100\n  why")
	b.run("f.sh", `"process": {"log_stdout": false}`).failed("plain", "exit status 3\n  why")
	b.run("echo out\necho err >&2", `"process": {"log_stderr": false}`).printed("out")
}

func TestScriptByURL(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.Path != "/s.py" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, "print('fetched')")
	}))
	defer server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	b, trust := newBench(t, nil), fmt.Sprintf(`"ssl_cert_content": %q`, certificate)
	b.run(server.URL+"/s.py?v=1", "").failed("plain", "certificate")
	b.run(server.URL+"/s.py?v=1", trust).printed("fetched")
	b.run(server.URL+"/s.py?v=1", trust).printed("fetched")
	b.run(server.URL+"/other.py", trust).failed("final", "404")
	if requests.Load() != 2 {
		t.Errorf("%d requests for two URLs", requests.Load())
	}
}

func TestParallelScriptsKeepTheirOwnContext(t *testing.T) {
	b := newBench(t, map[string]string{"s.sh": "ctx instance runtime-properties me $(ctx node id)"})
	var running sync.WaitGroup
	for i := range 20 {
		a := b.prepare("s.sh", `"process": {"args": ["x"]}`)
		a.Instance = b.instance(fmt.Sprint("n", i))
		running.Go(func() { a.run(t.Context()).printed().left(fmt.Sprintf(`{"me": "n%d"}`, i)) })
	}
	running.Wait()
}

func TestInterruptedScriptStillRecords(t *testing.T) {
	b := newBench(t, map[string]string{
		"s.sh": "trap 'ctx instance runtime-properties made @true; exit 1' INT; echo ready; while :; do :; done",
		"s.py": "from cloudify import ctx\nctx.instance.runtime_properties['made'] = True\nprint('ready')\nwhile True: pass",
	})
	for _, a := range []*attempt{b.prepare("s.sh", ""), b.prepare("s.sh", `"process": {"args": ["x"]}`), b.prepare("s.py", "")} {
		ctx, cancel := context.WithCancel(t.Context())
		a.Log = func(plugins.Level, string) { cancel() }
		if a.run(ctx); !errors.Is(a.err, context.Canceled) {
			t.Errorf("got %v", a.err)
		}
		a.left(`{"made": true}`)
	}
}

func TestTemporaryFiles(t *testing.T) {
	b := newBench(t, map[string]string{"data.txt": "data\n", "s.sh": "echo $0; echo ${CTX_SOCKET_URL#unix://}; ctx download-resource data.txt"})
	long := filepath.Join(t.TempDir(), strings.Repeat("x", 100))
	must(t, os.Mkdir(long, 0o700))
	t.Setenv("TMPDIR", long)
	a := b.run("s.sh", "")
	must(t, a.err)
	script, socket, download := a.log[0], a.log[1], a.log[2]
	exists := func(name string) bool {
		_, err := os.Lstat(name)
		return err == nil
	}
	info, err := os.Stat(filepath.Dir(socket))
	must(t, err)
	if exists(script) || exists(socket) || info.Mode().Perm() != 0o700 {
		t.Errorf("after the operation: %v in a directory of mode %v", a.log, info.Mode())
	}
	b.run("cat $file\n", `"file": "`+download+`"`).printed("data")

	b.begin() // As after a crash, the first execution was never closed.
	second := b.run("s.sh", "")
	if exists(download) {
		t.Error("the next run left the first's files")
	}
	must(t, b.runner.Close())
	if left, _ := os.ReadDir(b.dir); exists(filepath.Dir(second.log[1])) || len(left) > 0 {
		t.Errorf("closing left the workspace, or %v", left)
	}
}

func TestScriptThatOutlivesTheEngineIsWaitedFor(t *testing.T) {
	b := newBench(t, nil)
	if dir := os.Getenv("DOOMED_IN"); dir != "" {
		b.dir = dir
		b.begin()
		// The first wait is for the lock to name the script.
		t.Fatal(b.run(`until grep -rq "process $$" "$DOOMED_IN"/.scripts/*.lock; do sleep 0.05; done
			printf $$ > "$DOOMED_IN/pid"; kill -9 $PPID; read line < "$DOOMED_IN/gate"; echo first > "$DOOMED_IN/order"`, "").err)
	}
	must(t, os.Mkdir(b.dir, 0o700))
	must(t, syscall.Mkfifo(filepath.Join(b.dir, "gate"), 0o600))
	doomed := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	doomed.Env = append(os.Environ(), "DOOMED_IN="+b.dir, "TMPDIR="+t.TempDir())
	if output, err := doomed.Output(); err == nil || err.Error() != "signal: killed" {
		t.Fatalf("got %v: %s", err, output)
	}
	a := b.prepare("cat $dir/order\n", "")
	a.Inputs = a.Inputs.With("dir", value.String(b.dir))
	log := a.Log
	a.Log = func(level plugins.Level, message string) {
		if log(level, message); level == plugins.Warn {
			must(t, os.WriteFile(filepath.Join(b.dir, "gate"), []byte("\n"), 0o600))
		}
	}
	pid, err := os.ReadFile(filepath.Join(b.dir, "pid"))
	must(t, err)
	a.run(t.Context()).printed("warning: waiting for a script that an earlier run left running (process "+string(pid)+")", "first")
}

func BenchmarkOneLineScript(b *testing.B) {
	execution := newBench(b, map[string]string{"s.sh": "#!/bin/sh\necho hello\n"})
	for b.Loop() {
		execution.run("s.sh", "").printed("hello")
	}
}
