package server

import (
	"net/netip"
	"strings"
	"testing"
)

func TestTheDefaultAddressIsOnLoopback(t *testing.T) {
	if address, err := netip.ParseAddrPort(DefaultAddress); err != nil || !address.Addr().IsLoopback() {
		t.Errorf("it is %s (%v)", DefaultAddress, err)
	}
}

func TestPlainHTTPBeyondLoopbackMustBeAskedFor(t *testing.T) {
	for address, onLoopback := range map[string]bool{
		"127.0.0.1:8377": true, "[::1]:8377": true, ":8377": false, "0.0.0.0:8377": false, "[::]:8377": false, "192.0.2.1:8377": false,
	} {
		if _, _, err := (Endpoint{Address: address}).settle(); (err == nil) != onLoopback || err != nil && !strings.Contains(err.Error(), "--insecure-http") {
			t.Errorf("%s unasked: got %v", address, err)
		}
		if settled, secure, err := (Endpoint{Address: address, Insecure: true}).settle(); err != nil || secure != nil || settled.String() != address {
			t.Errorf("%s when asked for: got %v, %v (%v)", address, settled, secure, err)
		}
	}
	if _, _, err := (Endpoint{Address: ":8377", CertFile: "missing", KeyFile: "missing", Insecure: true}).settle(); err == nil {
		t.Error("a certificate that cannot be used gives way to plain HTTP")
	}
}
