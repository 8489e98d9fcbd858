package source

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	getter "github.com/hashicorp/go-getter/v2"
)

// Location says where a source is, and how to log in there.
type Location struct {
	Address, Username, Password string
}

// IsRemote reports whether an address is a URL or a repository rather than a
// plain path. It is true also of schemes that [Fetcher] refuses by name.
func IsRemote(address string) bool {
	first, _, _ := strings.Cut(address, "/")
	return strings.HasPrefix(address[len(first):], "//") && strings.HasSuffix(first, ":") ||
		strings.Contains(first, "::") || isSCP(address)
}

// isSCP recognises git's short form of an SSH address, git@host:path.
func isSCP(address string) bool {
	first, _, _ := strings.Cut(address, "/")
	return strings.Contains(first, "git@")
}

const hidden = "xxxxx"

// Redact returns an address that is safe to show. It has no login, since a user
// name can be a token, and no query values but those that select a source.
func Redact(address string) string {
	if !IsRemote(address) {
		return address
	}
	if scheme, rest, isURL := strings.Cut(address, "://"); isURL {
		address = scheme + "://" + redactLogin(scheme, rest)
	}
	base, query, hasQuery := strings.Cut(address, "?")
	if !hasQuery {
		return base
	}
	fields := strings.Split(query, "&")
	for i, field := range fields {
		switch key, _, hasValue := strings.Cut(field, "="); {
		case !hasValue:
			fields[i] = hidden
		case !slices.Contains([]string{"ref", "depth", "archive", "checksum"}, key):
			fields[i] = key + "=" + hidden
		}
	}
	return base + "?" + strings.Join(fields, "&")
}

func redactLogin(scheme, rest string) string {
	// Where the text is no URL, a password may hold any character.
	authority := rest
	if _, err := url.Parse("//" + rest); err == nil {
		authority = rest[:strings.IndexAny(rest+"/", "/?#")]
	}
	at := strings.LastIndex(authority, "@")
	if at < 0 || strings.HasSuffix(scheme, "ssh") && !strings.Contains(rest[:at], ":") {
		return rest
	}
	return rest[at+1:]
}

// address is a location taken apart.
type address struct {
	// place is a URL without its login and query, a short SSH address, or an absolute path.
	place string
	// query is what remains of the query once options are taken out, exactly as it was written.
	query    string
	fragment string
	options  url.Values
	login    *url.Userinfo
	subdir   string
	git      bool
}

// parseSource reads the address of a directory's worth of files.
func parseSource(location Location) (address, error) {
	text, forced := strings.CutPrefix(strings.TrimSpace(location.Address), "git::")
	var subdir string
	if forced || !existsAsWritten(text) {
		text, subdir = getter.SourceDirSubdir(text)
	}
	if subdir = path.Clean(strings.TrimLeft(subdir, "/")); !filepath.IsLocal(subdir) {
		return address{}, fmt.Errorf("the directory %s is refused: %w", subdir, errLeaves)
	}
	location.Address = text
	a, err := parseAddress(location, forced || isRepository(text))
	if subdir != "." {
		a.subdir = subdir
	}
	return a, err
}

// existsAsWritten tells a local path that merely holds "//" or "?" from one that means something by it.
func existsAsWritten(text string) bool {
	if !filepath.IsAbs(text) {
		return false
	}
	_, err := os.Stat(text)
	return err == nil
}

func isRepository(text string) bool {
	u, err := url.Parse(text)
	if err != nil || u.Scheme == "" {
		return isSCP(text)
	}
	return u.Scheme == "ssh" || u.Scheme == "git" || u.User.String() == "git" ||
		strings.HasSuffix(strings.TrimSuffix(u.Path, "/"), ".git")
}

func parseAddress(location Location, git bool) (address, error) {
	a := address{place: strings.TrimSpace(location.Address), git: git}
	if existsAsWritten(a.place) {
		return a, nil
	}
	whole := a.place
	a.place, a.query, _ = strings.Cut(whole, "?")
	a.takeOptions()
	for _, pin := range []string{"ref", "checksum"} {
		if a.options.Has(pin) && a.options.Get(pin) == "" {
			return a, fmt.Errorf("its %s is empty; fill it in or remove it", pin)
		}
	}
	switch {
	case filepath.IsAbs(a.place):
	case strings.Contains(a.place, "://"):
		if err := a.parseURL(whole); err != nil {
			return a, err
		}
	case !git || !strings.Contains(a.place, ":") && !isSCP(a.place) || strings.Contains(a.place, "::"):
		return a, errors.New("it is not a URL, a git repository or an absolute path")
	}
	if location.Username != "" || location.Password != "" {
		a.login = url.UserPassword(location.Username, location.Password)
	}
	return a, nil
}

// takeOptions leaves the rest of the query untouched, since it may be signed.
func (a *address) takeOptions() {
	ours := []string{"checksum", "archive"}
	if a.git {
		ours = append(ours, "ref", "depth", "sshkey")
	}
	a.options = url.Values{}
	a.query = strings.Join(slices.DeleteFunc(strings.Split(a.query, "&"), func(field string) bool {
		key, text, _ := strings.Cut(field, "=")
		if !slices.Contains(ours, key) {
			return false
		}
		// A plus is a plus, as in the tag v1.0+build.
		if unescaped, err := url.PathUnescape(text); err == nil {
			text = unescaped
		}
		a.options.Set(key, text)
		return true
	}), "&")
}

func (a *address) parseURL(text string) error {
	u, err := url.Parse(text)
	if err != nil {
		// The parser's message would quote the password.
		return errors.New("it is not a valid URL; characters such as /, # and % in a password must be percent-encoded")
	}
	a.fragment = u.Fragment
	switch {
	case u.Scheme == "file":
		if a.place = u.Path; u.Host != "" && u.Host != "localhost" {
			return errors.New("a file URL needs an absolute path, as in file:///srv/module.zip")
		}
		return nil
	case u.Scheme == "http" || u.Scheme == "https":
		a.login, u.User = u.User, nil
	case !a.git || u.Scheme != "ssh" && u.Scheme != "git":
		scheme, _, _ := strings.Cut(text, ":")
		return fmt.Errorf("%s addresses are not supported here; use http, https, file or, for a source, git", scheme)
	case u.User != nil:
		u.User = url.User(u.User.Username())
	}
	u.RawQuery, u.ForceQuery, u.Fragment = "", false, ""
	a.place = u.String()
	return nil
}

func (a address) isLocal() bool { return filepath.IsAbs(a.place) }

// fileName returns the last part of the path.
func (a address) fileName() string {
	if u, err := url.Parse(a.place); err == nil && !a.isLocal() {
		return path.Base(u.Path)
	}
	return path.Base(a.place)
}
