package e2e

import (
	"io"
	"net"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/terrace/terrace/store/pgtest"
)

// relay stands between one machine and PostgreSQL.
type relay struct {
	mu          sync.Mutex
	cut         bool
	connections []net.Conn
}

// relays holds each script's relay.
var relays sync.Map

func controlRelay(ts *testscript.TestScript, args []string) {
	if len(args) > 0 {
		r, _ := relays.Load(ts)
		r.(*relay).set(args[0] == "cut")
		return
	}
	listener, err := net.Listen("tcp", pgtest.Host+":0")
	ts.Check(err)
	r, target := new(relay), pgtest.Host+":"+postgresOf(ts).Port
	relays.Store(ts, r)
	ts.Defer(func() {
		listener.Close()
		r.set(true)
	})
	ts.Setenv("RELAYED", strings.Replace(ts.Getenv("TERRACE_STORE"), target, listener.Addr().String(), 1))
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			r.connect(near, target)
		}
	}()
}

func (r *relay) connect(near net.Conn, target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cut {
		near.Close()
		return
	}
	far, err := net.Dial("tcp", target)
	if err != nil {
		near.Close()
		return
	}
	r.connections = append(r.connections, near, far)
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either end may close
		to.Close()
	}
	go pass(near, far)
	go pass(far, near)
}

func (r *relay) set(cut bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cut = cut; cut {
		for _, connection := range r.connections {
			connection.Close()
		}
		r.connections = nil
	}
}
