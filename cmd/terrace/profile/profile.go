// Package profile keeps the servers that a user has named, and which of them is in use.
package profile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

// Local names the profile that stands for no server.
const Local = "local"

// Profile is one server, and how to be let in.
type Profile struct {
	Name  string `json:"name"`
	URL   string `json:"url"`
	Token string `json:"token"`
	// Certificate is the file of the certificates to trust, if not the system's.
	Certificate string `json:"certificate,omitempty"`
}

// Book is a home's profiles. It is a stored format.
type Book struct {
	// Active is empty when no server is in use.
	Active   string    `json:"active"`
	Profiles []Profile `json:"profiles"`
	path     string
}

// Read returns a home's profiles. A home that does not exist has none.
func Read(home string) (*Book, error) {
	book := &Book{path: filepath.Join(home, "profiles.json")}
	data, err := os.ReadFile(book.path)
	if errors.Is(err, fs.ErrNotExist) {
		return book, nil
	}
	if err == nil {
		err = json.Unmarshal(data, book)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the profiles in %s: %w", book.path, err)
	}
	return book, nil
}

// Save writes the book for its owner's eyes only.
func (b *Book) Save() error {
	data, err := json.MarshalIndent(b, "", "  ")
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(b.path), 0o700), renameio.WriteFile(b.path, data, 0o600, renameio.WithStaticPermissions(0o600)))
}

// Find returns the profile with a name.
func (b *Book) Find(name string) (Profile, bool) {
	at := slices.IndexFunc(b.Profiles, func(p Profile) bool { return p.Name == name })
	if at < 0 {
		return Profile{}, false
	}
	return b.Profiles[at], true
}

// Use stores a profile, in place of one of the same name, and makes it the active one.
func (b *Book) Use(p Profile) {
	b.Delete(p.Name)
	b.Profiles, b.Active = append(b.Profiles, p), p.Name
}

// Delete removes a profile.
func (b *Book) Delete(name string) {
	b.Profiles = slices.DeleteFunc(b.Profiles, func(p Profile) bool { return p.Name == name })
	if b.Active == name {
		b.Active = ""
	}
}

// Choose returns the server to talk to, with an empty URL for none. A given
// server, which may be a profile's name, beats the active profile, and never gets another server's token.
func (b *Book) Choose(server string, defaultPort string) (Profile, error) {
	if server == Local {
		return Profile{}, nil
	}
	if found, ok := b.Find(cmp.Or(server, b.Active)); ok || server == "" {
		return found, nil
	}
	address, err := Address{Host: server}.URL(defaultPort)
	if active, _ := b.Find(b.Active); active.URL == address {
		return active, err
	}
	return Profile{Name: server, URL: address}, err
}

// Address is a server as a user names it.
type Address struct {
	// Host is a URL, HOST or HOST:PORT.
	Host, Port string
	TLS        bool
}

// URL completes the address. A host without a scheme gets HTTPS unless it is on loopback.
func (a Address) URL(defaultPort string) (string, error) {
	text := strings.TrimSpace(a.Host)
	bare := !strings.Contains(text, "://")
	if bare {
		text = "https://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || parsed.User != nil || parsed.RawQuery != "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", errors.New("a server's address is HOST, HOST:PORT or a URL such as https://HOST:PORT, with no user or password in it")
	}
	host, port := parsed.Hostname(), cmp.Or(a.Port, parsed.Port())
	if ip, _ := netip.ParseAddr(host); bare && (host == "localhost" || ip.IsLoopback()) {
		parsed.Scheme = "http"
	}
	if a.TLS {
		parsed.Scheme = "https"
	}
	if bare || port != "" {
		parsed.Host = net.JoinHostPort(host, cmp.Or(port, defaultPort))
	}
	return strings.TrimRight(parsed.String(), "/"), nil
}
