package access

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/store"
)

// The limits on a request's body, and on the time that a large one may take to arrive.
const (
	SmallBody  = 4 << 20
	LargeBody  = 256 << 20
	uploadTime = 10 * time.Minute
)

// recheckInterval is how soon a stream ends once its token is revoked.
const recheckInterval = 5 * time.Second

// Route is one way into the server.
type Route struct {
	// Pattern is one of [http.ServeMux].
	Pattern string
	Role    Role
	// MaxBytes bounds the body; 0 means [SmallBody].
	MaxBytes int64
	// Page, if set, makes this a route of the console: it takes a session's cookie too, and Page shows a refusal.
	Page func(w http.ResponseWriter, r *http.Request, refusal error)
}

// Mux guards routes. A request that matches none needs a token too.
type Mux struct {
	Tokens
	mux     http.ServeMux
	origins http.CrossOriginProtection
	routes  []Route
}

// NewMux returns a mux that takes the tokens of a store.
func NewMux(s *store.Store) *Mux { return &Mux{Tokens: Tokens{s}} }

// Handle adds a route with the usual limit.
func (m *Mux) Handle(pattern string, role Role, handler http.Handler) {
	m.HandleRoute(Route{Pattern: pattern, Role: role}, handler)
}

// HandleRoute adds a route. Its handler gets only requests that have the role,
// that come from no other site if they change anything, and that are in the audit log by then.
func (m *Mux) HandleRoute(route Route, handler http.Handler) {
	m.routes = append(m.routes, route)
	refuse := route.Page
	if refuse == nil {
		refuse = challenge
	}
	m.mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) {
		identity, err := m.admit(route, w, r)
		if visit, ok := r.Context().Value(visitKey{}).(*Visit); ok {
			*visit = Visit{route.Pattern, identity.Name}
		}
		ctx, cancel := context.WithCancel(context.WithValue(r.Context(), identityKey{}, identity))
		defer cancel()
		if r = r.WithContext(ctx); err != nil {
			refuse(w, r, err)
			return
		}
		if route.Role != Public {
			defer recheck(ctx, m.identifier(route, r), cancel).Stop()
		}
		handler.ServeHTTP(w, r)
	})
}

func (m *Mux) admit(route Route, w http.ResponseWriter, r *http.Request) (identity Identity, err error) {
	if route.Role != Public {
		if identity, err = m.identifier(route, r)(); err != nil {
			return identity, err
		}
	}
	if err := identity.Require(route.Role); err != nil {
		return identity, err
	}
	if err := m.origins.Check(r); err != nil {
		return identity, &engine.Fault{Code: engine.CodeForbidden, Message: "the request comes from another site"}
	}
	limit := cmp.Or(route.MaxBytes, SmallBody)
	if r.Body = http.MaxBytesReader(w, r.Body, limit); r.ContentLength > limit {
		return identity, &http.MaxBytesError{Limit: limit}
	}
	if limit > SmallBody && r.ContentLength != 0 {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadTime)) // otherwise the shorter one stands
	}
	if route.Role != Public && r.Method != http.MethodGet && r.Method != http.MethodHead {
		err = m.Audit(identity, r.Method+" "+r.URL.EscapedPath())
	}
	return identity, err
}

// identifier takes a token as Terraform, cfy and everyone else send it, and returns what looks up its holder.
// That no longer reads the request, whose headers a handler may change.
func (m *Mux) identifier(route Route, r *http.Request) func() (Identity, error) {
	token := r.Header.Get("Authentication-Token")
	if scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		token = text
	} else if _, password, ok := r.BasicAuth(); ok {
		token = password
	}
	if session := sessionOf(r); token == "" && session != "" && route.Page != nil {
		return func() (Identity, error) { return holder(m.Store.SessionToken(hash(session))) }
	}
	return func() (Identity, error) { return m.Identify(token) }
}

// recheck ends a long request once its token no longer works.
func recheck(ctx context.Context, identify func() (Identity, error), end func()) *time.Timer {
	return time.AfterFunc(recheckInterval, func() {
		for ticks := time.Tick(recheckInterval); ctx.Err() == nil; {
			if _, err := identify(); err != nil && StatusOf(err) == http.StatusUnauthorized {
				end()
			}
			select {
			case <-ctx.Done():
			case <-ticks:
			}
		}
	})
}

func challenge(w http.ResponseWriter, r *http.Request, refusal error) {
	if StatusOf(refusal) == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="terrace"`)
	}
	WriteFault(w, r, refusal)
}

// Routes lists every route.
func (m *Mux) Routes() []Route { return slices.Clone(m.routes) }

func (m *Mux) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if _, pattern := m.mux.Handler(r); pattern == "" {
		if _, err := m.identifier(Route{}, r)(); err != nil {
			challenge(w, r, err)
		} else {
			WriteFault(w, r, &engine.Fault{Code: engine.CodeNotFound, Message: "there is no route " + r.Method + " " + r.URL.EscapedPath()})
		}
		return
	}
	m.mux.ServeHTTP(w, r)
}

// Visit is what a mux found out about a request, for the log.
type Visit struct{ Pattern, Name string }

type visitKey struct{}

// Noting returns a context in which a mux fills in visit.
func Noting(ctx context.Context, visit *Visit) context.Context {
	return context.WithValue(ctx, visitKey{}, visit)
}
