package source

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/terrace/terrace/plugins/child"
)

// clone checks out a repository with its submodules. It runs git itself, since
// go-getter would put the password on git's command line and let it prompt.
func (f Fetcher) clone(ctx context.Context, a address, dir string) error {
	ref := a.options.Get("ref")
	if strings.HasPrefix(ref, "-") {
		return fmt.Errorf("the ref %q is not a tag, branch or commit", ref)
	}
	// To pass over a misspelt ref would be to take the default branch.
	if a.query != "" || a.fragment != "" {
		return errors.New("a repository takes no # and no option but ref, depth and sshkey; name a tag, branch or commit with ?ref=")
	}
	if a.options.Has("checksum") {
		return errors.New("a repository has no checksum; name a commit with ?ref= instead")
	}
	from, err := f.Mirror.apply(a)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	g := newGit(dir, from, f.Mirror)
	if key := a.options.Get("sshkey"); key != "" {
		keyDir, err := makeTemp(f.TempDir)
		if err != nil {
			return err
		}
		defer os.RemoveAll(keyDir)
		if err := g.useKey(key, filepath.Join(keyDir, "key")); err != nil {
			return err
		}
	}
	if err := g.checkOut(ctx, from, ref); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(dir, ".gitmodules")); err == nil {
		if err := g.run(ctx, "submodule", "--quiet", "update", "--init", "--recursive"); err != nil {
			return err
		}
	}
	return removeGitData(dir)
}

// git runs commands in one work tree.
type git struct {
	dir string
	env []string
	// settings counts the configuration entries in env, the user's own included.
	settings int
}

func newGit(dir string, from address, mirror Mirror) *git {
	// Inside a git hook, these would point our commands at the user's repository.
	dropped := []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "SSH_ASKPASS"}
	g := &git{dir: dir, env: slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(dropped, name)
	})}
	g.env = append(g.env, "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never", "LC_ALL=C")
	g.settings, _ = strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	if from.isLocal() {
		// Only a repository on this machine may name others here as submodules.
		g.set("protocol.file.allow", "always")
	}
	// Submodules go through the mirror too.
	for _, rule := range mirror.rules {
		if !strings.HasPrefix(from.place, rule.prefix) {
			g.set("url."+strings.TrimSuffix(rule.to.place, "/")+"/.insteadOf", strings.TrimSuffix(rule.prefix, "/")+"/")
			g.logIn(rule.to)
		}
	}
	g.logIn(from)
	return g
}

// set configures git through its environment, which other users cannot read.
func (g *git) set(key, text string) {
	g.env = append(g.env,
		fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", g.settings, key),
		fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", g.settings, text),
		fmt.Sprintf("GIT_CONFIG_COUNT=%d", g.settings+1))
	g.settings++
}

// logIn offers a login to the address's host and no other.
func (g *git) logIn(a address) {
	u, err := url.Parse(a.place)
	if a.login == nil || err != nil || u.Host == "" {
		return
	}
	section := "credential." + u.Scheme + "://" + u.Host
	password, _ := a.login.Password()
	if password != "" {
		// The user's own helpers would answer first, and would store our password.
		g.set(section+".helper", "")
	}
	variable := fmt.Sprintf("TERRACE_GIT_PASSWORD_%d", g.settings)
	g.env = append(g.env, variable+"="+password)
	g.set(section+".username", cmp.Or(a.login.Username(), "git"))
	g.set(section+".helper", `!answer() { printf 'password=%s\n' "$`+variable+`"; }; answer`)
}

// useKey has ssh use a private key that is given in base64.
func (g *git) useKey(encoded, file string) error {
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return fmt.Errorf("sshkey is not base64: %w", err)
	}
	g.env = append(g.env, "TERRACE_SSH_KEY="+file,
		"GIT_SSH_COMMAND="+cmp.Or(os.Getenv("GIT_SSH_COMMAND"), "ssh")+` -i "$TERRACE_SSH_KEY"`)
	return os.WriteFile(file, key, 0o600)
}

// checkOut fetches one commit if the server allows it, and else the whole history.
func (g *git) checkOut(ctx context.Context, from address, ref string) error {
	clone := []string{"clone", "--quiet", "--origin=origin"}
	shallow := append(slices.Clone(clone), "--depth=1")
	if ref != "" {
		shallow = append(shallow, "--branch="+ref)
	}
	err := g.run(ctx, append(shallow, "--", from.place, ".")...)
	if err == nil || !strings.Contains(err.Error(), "not found in upstream") && !strings.Contains(err.Error(), "shallow") {
		return err
	}
	if err := g.run(ctx, append(clone, "--no-checkout", "--", from.place, ".")...); err != nil {
		return err
	}
	wanted := cmp.Or(ref, "HEAD")
	if g.run(ctx, "checkout", "--quiet", wanted, "--") == nil {
		return nil
	}
	// A clone lacks what no branch or tag leads to, such as a pull request.
	if err := g.run(ctx, "fetch", "--quiet", "origin", "--", wanted); err != nil {
		return fmt.Errorf("it has no tag, branch or commit %q: %w", wanted, err)
	}
	return g.run(ctx, "checkout", "--quiet", "FETCH_HEAD", "--")
}

func (g *git) run(ctx context.Context, args ...string) error {
	var tail child.Tail
	output := &child.Lines{Each: tail.Add}
	// A half-made clone is worth nothing, so a cancel kills.
	command := child.Command{Args: append([]string{"git"}, args...), Dir: g.dir, Env: g.env, Stdout: output, Kill: ctx.Done()}
	err := command.Run(ctx)
	output.Flush()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("git is not on PATH; install it")
	}
	return fmt.Errorf("git %s failed (%w)%s", args[0], err, tail.String())
}

func removeGitData(dir string) error {
	return filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != ".git" {
			return err
		}
		if err := os.RemoveAll(name); err != nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	})
}
