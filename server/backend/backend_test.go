package backend

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/terrace/terrace/engine"
)

const wholeState = `{"version": 4, "serial": 1, "lineage": "one"}`

// startDaemon returns the address of its state.
func startDaemon(t *testing.T) string {
	home := t.TempDir()
	config := engine.Config{Home: home, WorkDir: filepath.Join(home, "work"), KeyFile: filepath.Join(home, "key")}
	d := &Daemon{
		Open: func() (*engine.Engine, error) { return engine.Open(config) }, Log: slog.New(slog.DiscardHandler),
		DeploymentID: "dev", NodeID: "states", Name: "mine", Password: "password",
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- d.Serve(ctx, listener) }()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return "http://" + listener.Addr().String() + "/state/mine"
}

func send(t *testing.T, method, address, body, sum string) (status int, text, answeredSum string) {
	request, err := http.NewRequest(method, address, strings.NewReader(body))
	if err != nil {
		t.Error(err)
		return 0, "", ""
	}
	request.SetBasicAuth("anyone", "password")
	request.Header.Set("Content-MD5", sum)
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return 0, "", ""
	}
	defer answer.Body.Close()
	data, err := io.ReadAll(answer.Body)
	if err != nil {
		t.Error(err)
	}
	return answer.StatusCode, string(data), answer.Header.Get("Content-MD5")
}

func TestDamagedAndOversizedStatesAreNotKept(t *testing.T) {
	address := startDaemon(t)
	padded := func(size int) string { return wholeState + strings.Repeat(" ", size-len(wholeState)) }
	if status, text, _ := send(t, "POST", address, wholeState, checksum([]byte("another"))); status != 400 || !strings.Contains(text, "Content-MD5") {
		t.Errorf("a damaged state: %d %s", status, text)
	}
	if status, text, _ := send(t, "POST", address, padded(MaxState+1), ""); status != 413 || !strings.Contains(text, "64 MiB") {
		t.Errorf("an oversized state: %d %s", status, text)
	}
	if status, _, _ := send(t, "GET", address, "", ""); status != 404 {
		t.Errorf("a refused state was kept: %d", status)
	}
	largest := padded(MaxState)
	sum := checksum([]byte(largest))
	if status, text, _ := send(t, "POST", address, largest, sum); status != 200 {
		t.Errorf("a state at the limit: %d %s", status, text)
	}
	if _, text, got := send(t, "GET", address, "", ""); text != largest || got != sum {
		t.Errorf("got %d bytes with the checksum %q", len(text), got)
	}
}

// A redirect that turned the POST into a GET would look like a write that succeeded.
func TestAnUntidyAddressLosesNoWrite(t *testing.T) {
	address := startDaemon(t)
	if status, text, _ := send(t, "POST", address+"//below/", wholeState, ""); status != 200 {
		t.Fatalf("%d %s", status, text)
	}
	if _, text, _ := send(t, "GET", address+"/below", "", ""); text != wholeState {
		t.Errorf("the state is %q", text)
	}
}

func TestOneOfManyGetsTheLock(t *testing.T) {
	address := startDaemon(t)
	var winners, losers atomic.Int32
	var group sync.WaitGroup
	for id := range 16 {
		group.Go(func() {
			switch status, _, _ := send(t, "LOCK", address, fmt.Sprintf(`{"ID": "%d"}`, id), ""); status {
			case http.StatusOK:
				winners.Add(1)
			case http.StatusLocked:
				losers.Add(1)
			}
		})
	}
	group.Wait()
	if winners.Load() != 1 || losers.Load() != 15 {
		t.Errorf("%d got the lock and %d were refused", winners.Load(), losers.Load())
	}
}
