package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// The descriptors that a daemon inherits.
const (
	socketDescriptor = 3
	lockDescriptor   = 4
)

// Orders tell a daemon what to serve.
type Orders struct {
	DeploymentID, NodeID string
	// Name is that of the first state, and Password what reaches it and those below it.
	Name, Password string
	// File is the one whose removal ends the daemon.
	File string
}

// Serve is a daemon's whole work. The context that serve gets ends when the daemon must.
func Serve(serve func(context.Context, net.Listener, Orders) error) error {
	var orders Orders
	if err := json.NewDecoder(os.Stdin).Decode(&orders); err != nil {
		return fmt.Errorf("only a terraform.Backend node can run this command: %w", err)
	}
	// A script that the daemon starts must not keep it alive in the eyes of others.
	syscall.CloseOnExec(lockDescriptor)
	var held syscall.Stat_t
	socket := os.NewFile(socketDescriptor, "socket")
	listener, err := net.FileListener(socket)
	if err := errors.Join(err, socket.Close(), syscall.Fstat(lockDescriptor, &held)); err != nil {
		return err
	}
	if _, err := fmt.Println(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	go func() {
		defer stop()
		for ctx.Err() == nil && !isGone(orders.File, held) {
			time.Sleep(lookInterval)
		}
	}()
	return serve(ctx, listener, orders)
}

func isGone(path string, held syscall.Stat_t) bool {
	var now syscall.Stat_t
	err := syscall.Stat(path, &now)
	return errors.Is(err, syscall.ENOENT) || err == nil && now.Ino != held.Ino
}
