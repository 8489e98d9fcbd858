package source

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// Mirror sends URLs with given prefixes to other places. The zero Mirror sends none.
type Mirror struct {
	// rules has the longest prefix first.
	rules []mirrorRule
}

type mirrorRule struct {
	prefix string
	to     address
}

// ParseMirror reads PREFIX=PLACE,... where each place is a URL or a directory.
func ParseMirror(text string) (Mirror, error) {
	var mirror Mirror
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		rule, err := parseMirrorRule(item)
		if err != nil {
			return Mirror{}, fmt.Errorf("mirror entry %d: %w", len(mirror.rules)+1, err)
		}
		mirror.rules = append(mirror.rules, rule)
	}
	slices.SortStableFunc(mirror.rules, func(a, b mirrorRule) int { return cmp.Compare(len(b.prefix), len(a.prefix)) })
	return mirror, nil
}

func parseMirrorRule(item string) (rule mirrorRule, err error) {
	prefix, place, _ := strings.Cut(item, "=")
	prefix, place = strings.TrimSpace(prefix), strings.TrimSpace(place)
	if place == "" || !IsRemote(prefix) {
		return rule, fmt.Errorf("%q is not PREFIX=PLACE, where PREFIX is the start of a URL and PLACE a URL or a directory", Redact(prefix))
	}
	if !IsRemote(place) {
		if place, err = filepath.Abs(place); err != nil {
			return rule, err
		}
	}
	// Any kind of place will do, git's too.
	to, err := parseAddress(Location{Address: strings.TrimPrefix(place, "git::")}, true)
	if err != nil {
		return rule, fmt.Errorf("%s: %w", Redact(place), err)
	}
	// The rest of a URL must never lengthen the place's host or directory name.
	if u, err := url.Parse(to.place); to.isLocal() || err == nil && u.Host != "" && u.Path == "" {
		to.place = strings.TrimSuffix(to.place, "/") + "/"
	}
	return mirrorRule{prefix: strings.TrimPrefix(prefix, "git::"), to: to}, nil
}

// apply returns where an address is really fetched from. The login that was
// meant for the origin stays behind.
func (m Mirror) apply(a address) (address, error) {
	for _, rule := range m.rules {
		rest, matches := strings.CutPrefix(a.place, rule.prefix)
		if !matches {
			continue
		}
		if rule.to.isLocal() {
			var err error
			if rest, err = url.PathUnescape(rest); err != nil || slices.Contains(strings.Split(rest, "/"), "..") {
				return a, fmt.Errorf("its path leads outside the mirror %s", rule.to.place)
			}
		}
		a.place, a.login = rule.join(rest), rule.to.login
		break
	}
	return a, nil
}

// join puts the rest of a URL after the place, whichever of them has the slash.
func (r mirrorRule) join(rest string) string {
	place := strings.TrimSuffix(r.to.place, "/")
	switch {
	case rest == "":
		return place
	case place != r.to.place || strings.HasSuffix(r.prefix, "/"):
		return place + "/" + strings.TrimPrefix(rest, "/")
	}
	return place + rest
}
