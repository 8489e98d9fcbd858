package source

import (
	"crypto/ed25519"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

func runGit(t *testing.T, dir string, args ...string) string {
	t.Helper()
	settings := []string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "protocol.file.allow=always"}
	output, err := exec.Command("git", append(settings, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// repositories makes app.git and its submodule lib.git. It returns their
// directory, the first commit, and the files at each version.
func repositories(t *testing.T) (root, first string, version func(string) files) {
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(t.TempDir(), "config"))
	root = files{"lib.git/lib.tf": "lib", "app.git/run": "#!", "app.git/link": "-> m/main.tf", "app.git/m/": ""}.write(t)
	lib, app := filepath.Join(root, "lib.git"), filepath.Join(root, "app.git")
	commit := func(dir string) {
		runGit(t, dir, "add", ".")
		runGit(t, dir, "commit", "-m", "change")
	}
	release := func(text string) {
		must(t, os.WriteFile(filepath.Join(app, "m/main.tf"), []byte(text), 0o644))
		commit(app)
	}
	runGit(t, lib, "init", "-b", "main")
	commit(lib)
	runGit(t, app, "init", "-b", "main")
	runGit(t, app, "submodule", "add", "../lib.git", "lib")
	release("1")
	first = runGit(t, app, "rev-parse", "HEAD")
	runGit(t, app, "tag", "v1+a")
	release("2")
	runGit(t, app, "branch", "team/next")
	release("proposed")
	runGit(t, app, "update-ref", "refs/pull/1/head", "HEAD")
	runGit(t, app, "reset", "--hard", "HEAD^")
	release("3")
	modules, err := os.ReadFile(filepath.Join(app, ".gitmodules"))
	must(t, err)
	return root, first, func(text string) files {
		return files{"m/main.tf": text, "run": "#!", "link": "-> m/main.tf", "lib/lib.tf": "lib", ".gitmodules": string(modules)}
	}
}

func TestGitRefs(t *testing.T) {
	root, first, version := repositories(t)
	t.Setenv("GIT_DIR", t.TempDir())
	url := "git::file://" + root + "/app.git"
	fetched(t, "", Location{Address: "git::" + root + "/app.git"}, version("3"), "")
	fetched(t, "", Location{Address: url + "//m?ref=v1+a"}, version("1"), "m")
	for ref, want := range map[string]string{"team/next": "2", first: "1", first[:8]: "1", "refs/pull/1/head": "proposed"} {
		fetched(t, "", Location{Address: url + "?ref=" + ref}, version(want), "")
	}
	origin := serve(t, http.NotFound)
	fetched(t, origin+"/team/="+root, Location{Address: origin + "/team/app.git?ref=v1%2Ba"}, version("1"), "")
	refused(t, Location{Address: url + "?ref=m"}, `no tag, branch or commit "m"`)
	refused(t, Location{Address: url + "?tag=v1"}, "?ref=")
	refused(t, Location{Address: url + "#v1"}, "?ref=")
	refused(t, Location{Address: url + "?ref="}, "ref is empty")
	refused(t, Location{Address: url + "?ref=--orphan"}, "is not a tag")
	refused(t, Location{Address: "git::" + root + "/absent"}, "does not exist")
}

func TestGitOverHTTP(t *testing.T) {
	root, _, version := repositories(t)
	program, err := exec.LookPath("git")
	must(t, err)
	url := serve(t, withLogin(&cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"},
	}))
	trace := filepath.Join(t.TempDir(), "trace")
	t.Setenv("GIT_TRACE", trace)
	fetched(t, "", Location{url + "/app.git", "me", password}, version("3"), "")
	if commands, _ := os.ReadFile(trace); !strings.Contains(string(commands), "remote-http") || strings.Contains(string(commands), "p@ss") {
		t.Errorf("git ran:\n%s", commands)
	}
	refused(t, Location{Address: url + "/app.git"}, "terminal prompts disabled")
	refused(t, Location{Address: strings.Replace(url, "//", "//me:SECRET@", 1) + "/app.git"}, "Authentication failed")

	t.Setenv("USERS_PASSWORD", password)
	runGit(t, root, "config", "--global", "credential.helper", `!f() { echo username=me; echo "password=$USERS_PASSWORD"; }; f`)
	fetched(t, "", Location{Address: url + "/app.git"}, version("3"), "")
	fetched(t, "", Location{Address: url + "/app.git", Username: "me"}, version("3"), "")
}

func TestGitFromAPlainFileServer(t *testing.T) {
	root, _, _ := repositories(t)
	runGit(t, filepath.Join(root, "lib.git"), "update-server-info")
	url := serve(t, http.FileServer(http.Dir(root)).ServeHTTP)
	fetched(t, "", Location{Address: url + "/lib.git/.git"}, files{"lib.tf": "lib"}, "")
}

func TestUnknownSSHHostIsNotTrusted(t *testing.T) {
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	must(t, err)
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(signer)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	go func() {
		if connection, err := listener.Accept(); err == nil {
			_, _, _, _ = ssh.NewServerConn(connection, config)
			connection.Close()
		}
	}()
	t.Setenv("GIT_SSH_COMMAND", "ssh -F /dev/null -o UserKnownHostsFile="+filepath.Join(t.TempDir(), "known"))
	refused(t, Location{Address: "ssh://git@" + listener.Addr().String() + "/r.git"}, "Host key verification failed")
}
