package server

import (
	"io"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/terrace/terrace/store"
)

func TestTheDefaultAddressIsOnLoopback(t *testing.T) {
	if address, err := netip.ParseAddrPort(DefaultAddress); err != nil || !address.Addr().IsLoopback() {
		t.Errorf("it is %s (%v)", DefaultAddress, err)
	}
}

func TestAClientThatNeverEndsItsHeadersIsDropped(t *testing.T) {
	s := newVisitor(t).server
	listener, _, err := Endpoint{Address: "127.0.0.1:0"}.Listen()
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- s.Serve(listener) }()
	defer func() {
		s.Stop(store.Cancelling)
		if err := <-served; err != nil {
			t.Error(err)
		}
	}()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, "GET /healthz HTTP/1.1\r\n"); err != nil {
		t.Fatal(err)
	}
	// This only keeps a failure from hanging. It is below readTime, which must not be what ends the request.
	if err := conn.SetDeadline(time.Now().Add(readTime - headerTime)); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(conn); err != nil {
		t.Errorf("the server kept the connection: %v", err)
	}
}
