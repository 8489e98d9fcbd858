package blueprint

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

var (
	urlForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`https?://[^\s"]+`) })
	// loginForm finds a URL's login, and the values in its query. A user name can be a token too.
	loginForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^https?://([^/]*)@|[?&]([\w.-]+)=([^&']*)`) })
)

// hideLogins overwrites what could be a credential in each URL of a text. Columns stay as they are.
func hideLogins(text string) string {
	return urlForm().ReplaceAllStringFunc(text, func(address string) string {
		return loginForm().ReplaceAllStringFunc(address, func(found string) string {
			parts := loginForm().FindStringSubmatch(found)
			login, key, value := parts[1], parts[2], parts[3]
			if key == "ref" || key == "checksum" {
				return found
			}
			hidden := cmp.Or(login, value)
			at := strings.LastIndex(found, hidden)
			return found[:at] + strings.Repeat("x", utf8.RuneCountInString(hidden)) + found[at+len(hidden):]
		})
	})
}
