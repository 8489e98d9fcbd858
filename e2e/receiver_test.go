package e2e

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/rogpeppe/go-internal/testscript"
)

// startReceiver serves webhooks, and a list of one object. The list and /hook/slow are held back while the file "slow" exists.
func startReceiver(ts *testscript.TestScript, _ []string) {
	received, slow, log := &job{ended: make(chan struct{})}, ts.MkAbs("slow"), ts.MkAbs("received.log")
	hold := func(r *http.Request) (held bool) {
		isFree := func() bool {
			_, err := os.Stat(slow)
			return errors.Is(err, fs.ErrNotExist) || r.Context().Err() != nil
		}
		if held = !isFree(); held {
			fmt.Fprintln(received, "holding a request")
			eventually(2*patience, isFree)
		}
		return held
	}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /hook/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // half a message matches nothing
		if r.URL.Path == "/hook/slow" && hold(r) {
			w.WriteHeader(http.StatusServiceUnavailable) // so that only a later attempt is recorded
			return
		}
		file, err := os.OpenFile(log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		defer file.Close()
		fmt.Fprintf(io.MultiWriter(file, received), "%s\n", body)
	})
	routes.HandleFunc("GET /objects", func(w http.ResponseWriter, r *http.Request) {
		hold(r)
		fmt.Fprint(w, `[{"id": "1"}]`)
	})
	routes.HandleFunc("GET /objects/1", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"id": "1"}`) })
	server := httptest.NewServer(routes)
	ts.Defer(func() {
		server.CloseClientConnections()
		server.Close()
	})
	jobs(ts)["receiver"] = received
	ts.Setenv("RECEIVER", server.URL)
}
