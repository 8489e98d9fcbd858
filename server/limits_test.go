package server

import (
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/store"
)

// pipes is a listener of connections in memory, which a synctest clock can see waiting.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error {
	close(p)
	return nil
}

func (p pipes) Addr() net.Addr { return new(net.UnixAddr) }

// sendToServer writes a request, with an operator's token after its first line, to a server whose time is simulated.
func sendToServer(t *testing.T, line, rest string, then func(v *visitor, conn net.Conn)) {
	synctest.Test(t, func(t *testing.T) {
		v, listener, served := newUnservedVisitor(t), make(pipes), make(chan error)
		v.server.chores = nil
		go func() { served <- v.server.Serve(listener) }()
		conn, accepted := net.Pipe()
		listener <- accepted
		defer func() {
			conn.Close()
			v.server.Stop(store.Cancelling)
			v.must(<-served)
		}()
		v.must(conn.SetDeadline(time.Now().Add(time.Hour)))
		_, err := io.WriteString(conn, line+" HTTP/1.1\r\nHost: terrace\r\nAuthorization: Bearer "+v.tokens[access.Operator]+"\r\n"+rest)
		v.must(err)
		then(v, conn)
	})
}

func TestAClientThatFallsSilentIsDropped(t *testing.T) {
	const (
		halfABody = "Content-Length: 10\r\n\r\n{"
		upgrade   = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
	)
	for name, c := range map[string]struct {
		line, rest string
		after      time.Duration
	}{
		"in its headers":        {"GET /healthz", "", 10 * time.Second},
		"in a body":             {"PUT /api/v3.1/secrets/x", halfABody, time.Minute},
		"in a large body":       {"PUT /api/v3.1/blueprints/x", halfABody, 10 * time.Minute},
		"between requests":      {"GET /healthz", "\r\n", 2 * time.Minute},
		"before it asks to run": {"GET /api/v3.1/conversation", upgrade, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			sendToServer(t, c.line, c.rest, func(v *visitor, conn net.Conn) {
				began := time.Now()
				if _, err := io.ReadAll(conn); err != nil || time.Since(began).Truncate(time.Second) != c.after {
					v.Errorf("it was dropped after %s (%v), want %s", time.Since(began), err, c.after)
				}
			})
		})
	}
}

func TestAClientThatTakesNoAnswerIsDropped(t *testing.T) {
	for pause, answered := range map[time.Duration]bool{5*time.Minute - time.Second: true, 5*time.Minute + time.Second: false} {
		sendToServer(t, "GET /healthz", "\r\n", func(v *visitor, conn net.Conn) {
			time.Sleep(pause)
			if answer, err := io.ReadAll(conn); err != nil || strings.HasSuffix(string(answer), "ok\n") != answered {
				v.Errorf("after %s it gets %q (%v)", pause, answer, err)
			}
		})
	}
}

func TestAStreamOutlastsTheLimitsButNotItsToken(t *testing.T) {
	sendToServer(t, "GET /pulse", "Connection: close\r\n\r\n", func(v *visitor, conn net.Conn) {
		const lasting = 6 * time.Minute
		began := time.Now()
		time.AfterFunc(lasting, func() {
			if err := v.server.mux.RevokeToken(string(access.Operator)); err != nil {
				v.Error(err)
			}
		})
		if _, err := io.ReadAll(conn); err != nil || time.Since(began) < lasting || time.Since(began) > lasting+5*time.Second {
			v.Errorf("it ended after %s (%v)", time.Since(began), err)
		}
	})
}

func TestAStoppingServerDoesNotWaitLongForAClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, listener, served := newUnservedVisitor(t), make(pipes), make(chan error)
		go func() { served <- v.server.Serve(listener) }()
		conn, accepted := net.Pipe()
		defer conn.Close()
		listener <- accepted
		_, err := io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: terrace\r\n\r\n")
		v.must(err)
		synctest.Wait()
		began := time.Now()
		v.server.Stop(store.Cancelling)
		if v.must(<-served); time.Since(began) != 10*time.Second {
			t.Errorf("it stopped after %s", time.Since(began))
		}
	})
}
