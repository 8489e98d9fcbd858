package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
)

// The default address is on loopback, so that nothing is exposed unasked.
const (
	DefaultPort    = "8377"
	DefaultAddress = "127.0.0.1:" + DefaultPort
)

// Endpoint says where and how a server listens.
type Endpoint struct {
	Address           string
	CertFile, KeyFile string
	// Insecure allows plain HTTP beyond loopback.
	Insecure bool
}

// Listen opens the endpoint, and returns its URL too.
func (e Endpoint) Listen() (_ net.Listener, url string, err error) {
	if (e.CertFile == "") != (e.KeyFile == "") {
		return nil, "", errors.New("--tls-cert and --tls-key go together")
	}
	address, err := net.ResolveTCPAddr("tcp", e.Address)
	if err != nil {
		return nil, "", fmt.Errorf("cannot listen on %q, which should be HOST:PORT: %w", e.Address, err)
	}
	var certificate tls.Certificate
	if e.CertFile != "" {
		if certificate, err = tls.LoadX509KeyPair(e.CertFile, e.KeyFile); err != nil {
			return nil, "", fmt.Errorf("cannot use the certificate %s with the key %s: %w", e.CertFile, e.KeyFile, err)
		}
	} else if !address.IP.IsLoopback() && !e.Insecure {
		return nil, "", fmt.Errorf("%s can be reached from other machines, and plain HTTP would show them tokens and states; "+
			"pass --tls-cert and --tls-key, or --insecure-http if a proxy in front does TLS", e.Address)
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --listen", err)
	}
	if e.CertFile == "" {
		return listener, "http://" + listener.Addr().String(), nil
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
	return tls.NewListener(listener, config), "https://" + listener.Addr().String(), nil
}
