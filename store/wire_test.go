package store

import (
	"bytes"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/terrace/terrace/store/pgtest"
)

// wire lies between a store and the test's PostgreSQL, and breaks when told to.
type wire struct {
	next atomic.Pointer[cut]
	// down has every connection dropped as soon as it is used.
	down atomic.Bool
	// clinging keeps a client's connection open after the server's has gone, as a proxy does whose server has vanished.
	clinging atomic.Bool
	// mute passes nothing on, and closes nothing.
	mute atomic.Bool
}

// cut breaks the first connection that sends a text: before the server has it, or before its answer comes back.
type cut struct{ before, after string }

func (w *wire) cutAt(c cut) { w.next.Store(&c) }

func (w *wire) wasCut() bool { return w.next.Load() == nil }

// tap points a place at a new wire.
func tap(t *testing.T, place *Place) *wire {
	t.Helper()
	listener, err := net.Listen("tcp", pgtest.Host+":0")
	must(t, err)
	address := pgtest.Host + ":" + server.Port
	place.URL = strings.Replace(place.URL, address, listener.Addr().String(), 1)
	w := new(wire)
	var carrying sync.WaitGroup
	carrying.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			defer client.Close()
			carrying.Go(func() { w.carry(client, address) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		carrying.Wait()
	})
	return w
}

func (w *wire) carry(client net.Conn, address string) {
	defer client.Close()
	database, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer database.Close()
	go func() {
		_, _ = io.Copy(client, database) // it ends with either connection
		if !w.clinging.Load() {
			client.Close()
		}
	}()
	for buffer := make([]byte, 1<<16); err == nil || w.clinging.Load(); {
		size, readErr := client.Read(buffer)
		if readErr != nil || w.down.Load() {
			return
		}
		if w.mute.Load() {
			continue
		}
		if c := w.next.Load(); c != nil && bytes.Contains(buffer[:size], []byte(c.before+c.after+"\x00")) && w.next.CompareAndSwap(c, nil) {
			if client.Close(); c.before != "" {
				return
			}
		}
		_, err = database.Write(buffer[:size])
	}
}
