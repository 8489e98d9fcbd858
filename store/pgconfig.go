package store

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	defaultLease                = 25 * time.Second
	shortestLease, longestLease = time.Second, 10 * time.Minute
	connectTimeout              = 5 * time.Second
)

// pathParameters are those of a URL that name a file.
var pathParameters = []string{"sslrootcert", "sslcert", "sslkey", "passfile", "servicefile"}

// errMalformedURL quotes nothing, since any part of such a text may be the password.
var errMalformedURL = errors.New("TERRACE_STORE (or --store) is not a URL like postgres://USER:PASSWORD@HOST:PORT/DATABASE; " +
	"in a password, write the likes of @ / ? # % as %40 %2F %3F %23 %25")

// newPostgres reads a URL, and connects to nothing.
func newPostgres(text string) (*postgres, error) {
	address, query, err := parseURL(text)
	if err != nil {
		return nil, err
	}
	p := &postgres{lease: defaultLease, session: session{held: map[string]*Lock{}}}
	// Another process gets the URL, and has another working directory.
	for _, name := range pathParameters {
		if path := query.Get(name); path != "" && path != "system" {
			if path, err = filepath.Abs(path); err != nil {
				return nil, err
			}
			query.Set(name, path)
		}
	}
	p.url = withQuery(address, query)
	if query.Has("lease") {
		if p.lease, err = time.ParseDuration(query.Get("lease")); err != nil || p.lease < shortestLease || p.lease > longestLease {
			return nil, fmt.Errorf("the lease in the store's URL must be a time from %s to %s, such as lease=60s", shortestLease, longestLease)
		}
		query.Del("lease")
	}
	if p.config, err = pgx.ParseConfig(withQuery(address, query)); err != nil {
		return nil, fmt.Errorf("the store's URL has a bad setting: %w", reasonOf(err))
	}
	// A pooler would refuse it among the settings that a connection starts with.
	p.namedPath = p.config.RuntimeParams["search_path"]
	delete(p.config.RuntimeParams, "search_path")
	p.tune()
	return p, nil
}

func parseURL(text string) (*url.URL, url.Values, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Scheme != "postgres" && address.Scheme != "postgresql" || address.Opaque != "" || address.Fragment != "" {
		return nil, nil, errMalformedURL
	}
	// In a URL, as PostgreSQL's own clients read it, a plus is not a space.
	query, err := url.ParseQuery(strings.ReplaceAll(address.RawQuery, "+", "%2B"))
	// A slash or a question mark in a password ends the host early, and the rest would be shown.
	if err != nil || strings.Contains(address.EscapedPath(), "@") || address.User == nil && address.Path == "" && strings.Contains(address.RawQuery, "@") {
		return nil, nil, errMalformedURL
	}
	return address, query, nil
}

func withQuery(address *url.URL, query url.Values) string {
	address.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	if address.Host == "" && address.Path == "" {
		address.Path = "/" // or the two slashes would go
	}
	return address.String()
}

// reasonOf leaves out the URL that pgx quotes, whose password it hides only as well as it can.
func reasonOf(err error) error {
	text := err.Error()
	if at := strings.LastIndex(text, "`: "); at >= 0 {
		text = text[at+len("`: "):]
	}
	return errors.New(text)
}

// String names the database, without the password.
func (p *postgres) String() string {
	name := "postgres://" + p.config.User + "@" + net.JoinHostPort(p.config.Host, strconv.Itoa(int(p.config.Port))) + "/" + p.config.Database
	if p.namedPath != "" {
		name += "?search_path=" + p.namedPath
	}
	return name
}
