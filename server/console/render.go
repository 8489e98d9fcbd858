package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"html/template"
	"mime"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/terrace/terrace/server/access"
)

//go:embed assets templates
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(functions()).ParseFS(files, "templates/*.html"))
})

// bundle is embedded files joined, with a version that lets a browser keep them.
type bundle struct {
	kind, version string
	data          []byte
}

func newBundle(kind string, names ...string) bundle {
	b := bundle{kind: kind + "; charset=utf-8"}
	for _, name := range names {
		data, _ := files.ReadFile("assets/" + name) // they are embedded
		b.data = slices.Concat(b.data, data)
	}
	sum := sha256.Sum256(b.data)
	b.version = hex.EncodeToString(sum[:6])
	return b
}

var bundles = sync.OnceValue(func() map[string]bundle {
	return map[string]bundle{
		"console.css": newBundle("text/css", "base.css", "console.css"),
		"console.js":  newBundle("text/javascript", "live.js", "graph.js"),
	}
})

func assetLink(name string) string { return "/assets/" + name + "?v=" + bundles()[name].version }

func (v *visit) asset() error {
	b, ok := bundles()[v.r.PathValue("name")]
	if !ok {
		return v.unknown()
	}
	if v.r.FormValue("v") == b.version {
		v.w.Header().Set("Cache-Control", "private, max-age=31536000, immutable")
	}
	return v.send(http.StatusOK, b.kind, b.data)
}

// frame is what stands around every page.
type frame struct {
	Title, Theme, Section string
	Who                   access.Identity
	Stream, Pulse         string
	Waiting               int
	Content               template.HTML
}

// page names a template, and the title that it is shown under.
type page struct{ template, title string }

func (v *visit) show(p page, content any) error { return v.showAs(http.StatusOK, p, content) }

func (v *visit) showAs(status int, p page, content any) error {
	var inner bytes.Buffer
	if err := templates().ExecuteTemplate(&inner, p.template, content); err != nil {
		return err
	}
	waiting, _ := v.Engine.Store().CountPendingApprovals() // a page that says why the store cannot be read needs a frame too
	section, _, _ := strings.Cut(v.r.URL.Path[1:], "/")
	return v.sendHTML(status, "frame", frame{
		Title: p.title, Theme: v.theme(), Section: section, Who: v.who, Stream: v.stream, Pulse: v.pulse,
		Waiting: waiting, Content: template.HTML(inner.String()),
	})
}

func (v *visit) sendHTML(status int, name string, content any) error {
	var whole bytes.Buffer
	if err := templates().ExecuteTemplate(&whole, name, content); err != nil {
		return err
	}
	return v.send(status, "text/html; charset=utf-8", whole.Bytes())
}

func (v *visit) send(status int, kind string, data []byte) error {
	v.w.Header().Set("Content-Type", kind)
	v.w.WriteHeader(status)
	_, _ = v.w.Write(data) // the browser may have left
	return nil
}

// attach makes the answer a file to save.
func (v *visit) attach(name string) {
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

func (v *visit) theme() string {
	if cookie, err := v.r.Cookie("terrace_theme"); err == nil {
		return cookie.Value
	}
	return ""
}

// fail shows an error. Whoever has not logged in gets the login page and nothing else.
func (v *visit) fail(cause error) {
	status, message := access.StatusOf(cause), access.FaultOf(cause).Message
	title := map[int]string{
		http.StatusNotFound: "Not found", http.StatusForbidden: "Not allowed", http.StatusServiceUnavailable: "Not available",
	}[status]
	switch {
	case title != "":
	case v.r.Method == http.MethodPost:
		title = "That was not done"
	default:
		title = "This page cannot be shown"
	}
	var err error
	switch v.stream = ""; {
	case status == http.StatusUnauthorized:
		err = v.askToLogIn(status, "")
	case !v.who.Has(access.Viewer):
		err = v.askToLogIn(status, message)
	default:
		err = v.showAs(status, page{"error", title}, struct{ Title, Message, Back string }{title, message, v.back()})
	}
	if err != nil {
		v.Log.Error("cannot show an error", "error", err)
		http.Error(v.w, title, status)
	}
}

// back returns the page that a refused form belongs to.
func (v *visit) back() string {
	switch id, run := v.deploymentID(), v.r.PathValue("run"); {
	case v.r.Method != http.MethodPost:
	case id != "":
		return link("deployments", id)
	case run != "":
		return link("runs", run)
	case v.r.PathValue("name") != "":
		return link("states", v.r.PathValue("name"))
	default:
		return "/approvals"
	}
	return ""
}
