package access

import (
	"crypto/rand"
	"net/http"
	"time"

	"github.com/terrace/terrace/store"
)

const sessionLifetime = 12 * time.Hour

// cookieName differs by port, because browsers share a host's cookies among its ports.
func cookieName(r *http.Request) string { return "terrace_session_" + hash(r.Host)[:8] }

func sessionCookie(r *http.Request, secret string, seconds int) *http.Cookie {
	return &http.Cookie{
		Name: cookieName(r), Value: secret, Path: "/", MaxAge: seconds, HttpOnly: true,
		// Lax lets a link from a chat message open a page. Changes are guarded by their origin as well.
		SameSite: http.SameSiteLaxMode, Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	}
}

// LogIn starts a console session for a token. The browser keeps a secret of its own, and never the token.
func (t Tokens) LogIn(w http.ResponseWriter, r *http.Request, token string) (Identity, error) {
	identity, err := t.Identify(token)
	if err == nil {
		err = identity.Require(Viewer)
	}
	if err != nil {
		return Identity{}, err
	}
	secret := rand.Text()
	err = t.Store.As(identity.Name).Write(func(tx *store.Tx) error {
		if err := tx.Audit("log in"); err != nil {
			return err
		}
		return tx.AddSession(hash(secret), hash(token), time.Now().Add(sessionLifetime))
	})
	if err == nil {
		http.SetCookie(w, sessionCookie(r, secret, int(sessionLifetime.Seconds())))
	}
	return identity, err
}

// LogOut ends the request's session.
func (t Tokens) LogOut(w http.ResponseWriter, r *http.Request) error {
	http.SetCookie(w, sessionCookie(r, "", -1))
	return t.Store.Write(func(tx *store.Tx) error { return tx.DeleteSession(hash(sessionOf(r))) })
}

func sessionOf(r *http.Request) string {
	if cookie, err := r.Cookie(cookieName(r)); err == nil {
		return cookie.Value
	}
	return ""
}
