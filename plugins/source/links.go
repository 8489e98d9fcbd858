package source

import (
	"errors"
	"path"
	"strings"
)

// maxLinks is how many links Linux follows in one path.
const maxLinks = 40

var (
	errLeaves = errors.New("it leads outside the source")
	errLoop   = errors.New("it leads into a loop")
)

// resolve follows the links in a relative path as the system would. Cleaning the
// text is not enough, since ".." after a link leaves the link's target.
// The target function returns "" for what is not a link.
func resolve(name string, target func(name string) string) (string, error) {
	reached, rest := ".", name
	for followed := 0; rest != ""; {
		var step string
		step, rest, _ = strings.Cut(rest, "/")
		if step == ".." && reached == "." {
			return "", errLeaves
		}
		next := path.Join(reached, step)
		link := target(next)
		if link == "" {
			reached = next
			continue
		}
		if path.IsAbs(link) {
			return "", errLeaves
		}
		if followed++; followed > maxLinks {
			return "", errLoop
		}
		rest = link + "/" + rest
	}
	return reached, nil
}
