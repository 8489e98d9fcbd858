package settings

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins/terraform/binary"
)

// normalizeSource gives a map of location, username, password, version and contents.
func normalizeSource(config value.Value) value.Value {
	source, beside := config.Get(SourceKey), []string{"contents", "version"}
	if source.IsUnknown() {
		return source
	}
	if source.Kind() != value.KindMap && !source.IsEmpty() {
		source = value.Null().With("location", source)
	}
	for _, key := range beside {
		source = withUnlessEmpty(source, key, config.Get(key))
	}
	return source.Without(SourcePathKey)
}

// Source says where a module's files come from.
type Source struct {
	Location, Username, Password, Contents string
	// Version is a constraint. It makes Location a registry's address, which could otherwise be taken for a path.
	Version string
	// Environment is the module's, where a registry's token may be.
	Environment []string
	// Path is the root module's directory in the files, or ".".
	Path string
}

// IsBundled reports whether the source is among the blueprint's files.
func (s Source) IsBundled() bool { return s.Version == "" && binary.IsRelative(s.Location) }

// SameAddress reports whether two sources name the same files, however they log in.
func (s Source) SameAddress(other Source) bool {
	return s.Location == other.Location && s.Version == other.Version && s.Path == other.Path
}

// ParseSource checks the source of a flat map.
func ParseSource(flat value.Value) (s Source, err error) {
	given := flat.Get(SourceKey)
	s = Source{
		Location: given.Get("location").Text(), Contents: given.Get("contents").Text(), Version: given.Get("version").Text(),
		Username: given.Get("username").Text(), Password: given.Get("password").Text(),
		Path: path.Join(".", flat.Get(SourcePathKey).Text()),
	}
	extra := given.Without("location", "username", "password", "contents", "version").Keys()
	switch version := given.Get("version"); {
	case len(extra) > 0:
		return s, fmt.Errorf("source has the unknown key %q; it takes location, username and password", extra[0])
	case s.Location == "" && s.Contents == "":
		return s, errors.New("the module has no source; set source to a path or URL, or contents to inline HCL")
	case s.Location != "" && s.Contents != "":
		return s, errors.New("source and contents are both set; keep one of them")
	case s.Path == ".." || strings.HasPrefix(s.Path, "../"):
		return s, fmt.Errorf("source_path %q leaves the source", s.Path)
	case version.IsEmpty():
		return s, nil
	case s.Version == "":
		return s, fmt.Errorf(`version must be a constraint such as "~> 1.2", not a %s`, version.Kind())
	case !MayBeInRegistry(s.Location):
		return s, errors.New("version is set, but the source is not a registry's address, [HOST/]NAMESPACE/NAME/PROVIDER; " +
			"remove version, and choose a repository's version with ?ref=")
	}
	s.Environment, err = Environment(flat.Get(EnvironmentKey).Without("TF_WORKSPACE"))
	return s, err
}

// MayBeInRegistry reports whether a location has the shape of a registry's address. Terraform judges the rest.
func MayBeInRegistry(location string) bool {
	module, _, _ := strings.Cut(location, "//")
	slashes := strings.Count(module, "/")
	return binary.IsRelative(location) && !strings.HasPrefix(location, ".") && (slashes == 2 || slashes == 3)
}
