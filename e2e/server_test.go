package e2e

import (
	"cmp"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// startServer runs the job "server". A later start in the same script takes the same port.
func startServer(ts *testscript.TestScript, args []string) {
	address := "127.0.0.1:0"
	if _, earlier, ok := strings.Cut(ts.Getenv("SERVER"), "://"); ok {
		address = earlier
	}
	spawn(ts, append([]string{"server", "terrace", "server", "--listen", address}, args...))
	expect(ts, []string{"server", `^listening on \S+\n`})
	output := jobNamed(ts, "server").text()
	ts.Setenv("SERVER", regexp.MustCompile(`listening on (\S+)`).FindStringSubmatch(output)[1])
	if token := regexp.MustCompile(`terrace_\w+`).FindString(output); token != "" {
		ts.Setenv("TOKEN", token)
	}
}

// putServerInFront serves a script's home from another directory, so that the server cannot come upon the script's files.
func putServerInFront(env *testscript.Env) error {
	var log strings.Builder
	server := exec.Command(suite.binary, "server", "--listen", "127.0.0.1:0", "--json")
	server.Env, server.Dir, server.Stderr = slices.Clone(env.Vars), "/", &log
	output, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return err
	}
	env.Defer(func() {
		if err := errors.Join(server.Process.Signal(os.Interrupt), server.Wait()); err != nil || strings.Contains(log.String(), "panic") {
			env.T().Fatal("the server: ", err, "\n", log.String())
		}
	})
	var started struct{ URL, Token string }
	err = json.NewDecoder(output).Decode(&started)
	env.Setenv("TERRACE_SERVER", started.URL)
	env.Setenv("TERRACE_TOKEN", started.Token)
	return err
}

// goRemote has the script's commands talk to its server. If it has none, one is started with its present environment.
func goRemote(ts *testscript.TestScript, _ []string) {
	if ts.Getenv("SERVER") == "" {
		startServer(ts, nil)
	}
	ts.Setenv("TERRACE_SERVER", ts.Getenv("SERVER"))
	ts.Setenv("TERRACE_TOKEN", cmp.Or(ts.Getenv("TOKEN"), ts.Getenv("TERRACE_TOKEN")))
}

func writeCertificate(ts *testscript.TestScript, _ []string) {
	sample := httptest.NewTLSServer(nil)
	defer sample.Close()
	key, err := x509.MarshalPKCS8PrivateKey(sample.TLS.Certificates[0].PrivateKey)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs("cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sample.Certificate().Raw}), 0o600))
	ts.Check(os.WriteFile(ts.MkAbs("key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}

func request(ts *testscript.TestScript, args []string) {
	status, method, path, body := args[0], args[1], args[2], strings.Join(args[3:], " ")
	if file, ok := strings.CutPrefix(body, "@"); ok {
		body = ts.ReadFile(file)
	}
	asked, err := http.NewRequest(method, ts.Getenv("SERVER")+path, strings.NewReader(body))
	ts.Check(err)
	if token := ts.Getenv("TOKEN"); token != "" {
		asked.SetBasicAuth("anyone", token)
	}
	answer, err := (&http.Client{Timeout: patience}).Do(asked)
	ts.Check(err)
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	ts.Check(err)
	_, err = ts.Stdout().Write(text)
	ts.Check(err)
	if strconv.Itoa(answer.StatusCode) != status {
		ts.Fatalf("the status is %d, want %s: %s", answer.StatusCode, status, text)
	}
}
