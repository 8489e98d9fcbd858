package console

import (
	"crypto/sha256"
	"encoding/base64"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/terrace/terrace/server/access"
)

// The login page carries its own style, since nothing else is served without a token.
var loginStyle = sync.OnceValues(func() (template.CSS, string) {
	style := newBundle("text/css", "base.css", "login.css").data
	sum := sha256.Sum256(style)
	return template.CSS(style), base64.StdEncoding.EncodeToString(sum[:])
})

func (v *visit) loginPage() error { return v.askToLogIn(http.StatusOK, "") }

// askToLogIn stands in for the page that was asked for, and leads back to it.
func (v *visit) askToLogIn(status int, problem string) error {
	style, hash := loginStyle()
	v.w.Header().Set("Content-Security-Policy", policy+"style-src 'sha256-"+hash+"'")
	next := v.r.PostFormValue("next")
	if v.r.Method == http.MethodGet && v.r.URL.Path != "/login" {
		next = v.r.URL.RequestURI()
	}
	return v.sendHTML(status, "login", struct {
		Style                template.CSS
		Theme, Next, Problem string
	}{style, v.theme(), next, problem})
}

func (v *visit) logIn() error {
	if _, err := v.Tokens.LogIn(v.w, v.r, v.r.PostFormValue("token")); err != nil {
		return v.askToLogIn(access.StatusOf(err), err.Error())
	}
	return v.redirect(onThisServer(v.r.PostFormValue("next")))
}

// onThisServer returns an address if it cannot lead elsewhere, and otherwise the first page.
func onThisServer(address string) string {
	parsed, err := url.ParseRequestURI(address)
	if err != nil || !strings.HasPrefix(address, "/") || strings.HasPrefix(address, "//") || strings.Contains(address, `\`) {
		return "/"
	}
	return parsed.RequestURI()
}

func (v *visit) logOut() error {
	if err := v.Tokens.LogOut(v.w, v.r); err != nil {
		return err
	}
	return v.redirect("/login")
}
