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
	address, secure, err := e.settle()
	if err != nil {
		return nil, "", err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --listen", err)
	}
	if secure == nil {
		return listener, "http://" + listener.Addr().String(), nil
	}
	return tls.NewListener(listener, secure), "https://" + listener.Addr().String(), nil
}

// settle checks the endpoint, and opens nothing. The configuration is nil for plain HTTP.
func (e Endpoint) settle() (*net.TCPAddr, *tls.Config, error) {
	if (e.CertFile == "") != (e.KeyFile == "") {
		return nil, nil, errors.New("--tls-cert and --tls-key go together")
	}
	address, err := net.ResolveTCPAddr("tcp", e.Address)
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("cannot listen on %q, which should be HOST:PORT: %w", e.Address, err)
	case e.CertFile == "" && (address.IP.IsLoopback() || e.Insecure):
		return address, nil, nil
	case e.CertFile == "":
		return nil, nil, fmt.Errorf("%s can be reached from other machines, and plain HTTP would show them tokens and states; "+
			"pass --tls-cert and --tls-key, or --insecure-http if a proxy in front does TLS", e.Address)
	}
	certificate, err := tls.LoadX509KeyPair(e.CertFile, e.KeyFile)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot use the certificate %s with the key %s: %w", e.CertFile, e.KeyFile, err)
	}
	return address, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}, nil
}
