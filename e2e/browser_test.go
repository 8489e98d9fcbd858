package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/chromedp"
)

const windowWidth, windowHeight = 1280, 800

// browser is headless Chromium, with a server of its own on an operator's home.
type browser struct {
	*operator
	ctx        context.Context
	url, admin string
}

func findChromium() (string, error) {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("the tests of the console need chromium on PATH")
}

func newBrowser(o *operator) *browser {
	b := &browser{operator: o}
	b.check(os.CopyFS(o.path("console"), os.DirFS("testdata/console")))
	if os.Getenv("TERRACE_TEST_STORE") == "postgres" {
		b.check(startSuitePostgres())
		url, err := suitePostgres.NewURL()
		b.check(err)
		b.env = append(b.env, "TERRACE_STORE="+url)
	}
	b.serve()
	path, err := findChromium()
	b.check(err)
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// It has no business with any host but the test's server.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
	})
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeBrowser := chromedp.NewContext(allocator)
	b.ctx = ctx
	b.check(chromedp.Do(ctx, chromedp.EmulateViewport(windowWidth, windowHeight)))
	b.prefer("light")
	b.check(chromedp.Listen(ctx, func(event any) {
		if _, crashed := event.(*inspector.EventTargetCrashed); crashed {
			o.Error("the browser's page has crashed")
		}
	}))
	messages, silent := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(silent)
		// The tests ask for refusals on purpose, which the browser logs as the network's.
		for message, err := range messages {
			if err == nil && message.Source != "network" && (message.Type == chromedp.ConsoleError || message.IsException()) {
				o.Errorf("the browser complains: %s", message)
			}
		}
	}()
	o.Cleanup(func() {
		closeBrowser()
		release()
		<-silent
	})
	return b
}

func (b *browser) serve() {
	cmd := exec.Command(b.binary, "server", "--listen", "127.0.0.1:0")
	server := &job{cmd: cmd, ended: make(chan struct{})}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = b.dir, b.env, server, server
	b.check(cmd.Start())
	go func() {
		defer close(server.ended)
		_ = cmd.Wait() // wait returns the exit code
	}()
	b.Cleanup(func() {
		b.write("verdict", "1") // a test that has failed may have left a script waiting
		b.check(cmd.Process.Signal(syscall.SIGTERM))
		if b.wait(server) != 0 || strings.Contains(b.output, "level=ERROR") {
			b.Errorf("the server said:\n%s", b.output)
		}
	})
	announcement := regexp.MustCompile(`(?s)(terrace_\w+).*listening on (\S+)\n`)
	if !eventually(patience, func() bool { return announcement.MatchString(server.text()) }) {
		b.Fatalf("the server did not start:\n%s", server.text())
	}
	found := announcement.FindStringSubmatch(server.text())
	b.admin, b.url = found[1], found[2]
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.Fatalf("%v; the page is:\n%s", err, b.text("body"))
	}
}

// script fills each %s of some JavaScript with a string.
func script(format string, texts ...string) string {
	quoted := make([]any, len(texts))
	for at, text := range texts {
		quoted[at], _ = json.Marshal(text) // a string always encodes
	}
	return fmt.Sprintf(format, quoted...)
}

// inPage fails only for a moment, while one page gives way to the next.
func inPage[T any](b *browser, expression string) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

func (b *browser) text(selector string) string {
	text, err := inPage[string](b, script(`[...document.querySelectorAll(%s)].map(e => e.innerText ?? e.textContent).join("\n")`, selector))
	if err != nil {
		return "unreadable: " + err.Error()
	}
	return text
}

// until waits, with no reload, for a condition in JavaScript.
func (b *browser) until(format string, texts ...string) {
	b.Helper()
	const pause = `new Promise(done => setTimeout(done, 50, false))`
	condition := script(format, texts...)
	var err error
	if !eventually(patience, func() (holds bool) {
		holds, err = inPage[bool](b, `document.readyState == "complete" && !!(`+condition+`) || `+pause)
		return holds
	}) {
		b.Fatalf("%s never held (%v); the page is:\n%.2000s", condition, err, b.text("body"))
	}
}

// see waits for an element that has a text.
func (b *browser) see(selector, text string) {
	b.Helper()
	b.until(`[...document.querySelectorAll(%s)].some(e => (e.innerText ?? e.textContent).includes(%s))`, selector, text)
}

func (b *browser) seeNo(selector string) {
	b.Helper()
	b.until(`!document.querySelector(%s)`, selector)
}

func (b *browser) open(path string) {
	b.Helper()
	b.do(chromedp.Navigate(b.url + path))
}

// follow uses a link or a button by the keyboard, and waits for the page that it leads to.
func (b *browser) follow(selector string) {
	b.Helper()
	b.focus(selector)
	b.until(`window.left = true`)
	b.press("\r")
	b.until(`!window.left`)
}

func (b *browser) focus(selector string) {
	b.Helper()
	b.until(`(e => e && (e.focus(), document.activeElement == e))(document.querySelector(%s))`, selector)
}

func (b *browser) press(keys string) {
	b.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// fill types over what a field holds.
func (b *browser) fill(selector, text string) {
	b.Helper()
	b.focus(selector)
	b.until(`(document.activeElement.select(), true)`)
	b.press("\b" + text)
}

func (b *browser) tick(selector string) {
	b.Helper()
	b.focus(selector)
	b.press(" ")
}

func (b *browser) logIn(token string) {
	b.Helper()
	b.fill("#token", token)
	b.follow("button")
}

func (b *browser) token(name, role string) string {
	var token struct{ Value string }
	b.query(&token, "tokens", "create", name, "--role", role)
	return token.Value
}

// prefer also stills the spinners, which take a core where there is no graphics card.
func (b *browser) prefer(scheme string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"}},
	})
	b.check(err)
}

// behold checks that the page fits a narrow window. If TERRACE_TEST_SCREENSHOTS
// names a directory, it also keeps pictures of it there: narrow, dark and light.
func (b *browser) behold(name string) {
	b.Helper()
	keep := func(variant string) {
		if dir := os.Getenv("TERRACE_TEST_SCREENSHOTS"); dir != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			b.check(err)
			b.check(os.WriteFile(filepath.Join(dir, name+"-"+variant+".png"), picture, 0o644))
		}
	}
	keep("light")
	b.prefer("dark")
	keep("dark")
	b.prefer("light")
	b.do(chromedp.EmulateViewport(400, windowHeight))
	if spare, err := inPage[int](b, `document.documentElement.clientWidth - document.documentElement.scrollWidth`); err != nil || spare < 0 {
		b.Errorf("the page %s overflows a narrow window by %d (%v)", name, -spare, err)
	}
	keep("narrow")
	b.do(chromedp.EmulateViewport(windowWidth, windowHeight))
}
