package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// bothEngines lists the topics whose scripts also run on OpenTofu.
var bothEngines = []string{"terraform", "estate", "speed", "providers", "backend"}

// bothWays lists the topics whose scripts also run through a server.
var bothWays = []string{"cli", "workflows", "estate", "team", "language"}

// suite is what all tests share.
var suite struct {
	root, tools, scratch, binary string
	// path holds, by engine, a PATH on which no other Terraform can be found.
	path map[string]string
}

func TestMain(m *testing.M) {
	scratch, err := os.MkdirTemp("", "terrace-e2e-")
	if err == nil {
		err = prepare(scratch)
	}
	code := 1
	if err == nil {
		code = m.Run()
	}
	if suitePostgres != nil {
		suitePostgres.Stop()
	}
	if err = errors.Join(err, os.RemoveAll(scratch)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func prepare(scratch string) (err error) {
	suite.scratch = scratch
	if suite.root, err = filepath.Abs(".."); err != nil {
		return err
	}
	suite.tools = filepath.Join(suite.root, ".tools")
	if _, err := os.Stat(filepath.Join(suite.tools, "terraformrc")); err != nil {
		return fmt.Errorf("the tests need real Terraform and providers; run make tools: %w", err)
	}
	if suite.binary = os.Getenv("TERRACE_TEST_BINARY"); suite.binary == "" {
		suite.binary = filepath.Join(scratch, "terrace")
		if err := build(suite.binary); err != nil {
			return err
		}
	}
	suite.path = map[string]string{}
	for _, engine := range []string{"terraform", "tofu"} {
		if suite.path[engine], err = pathFor(engine, filepath.Join(scratch, engine+"-bin")); err != nil {
			return err
		}
	}
	return nil
}

// build passes the race detector on, so that go test -race covers the product and not only the harness.
func build(binary string) error {
	arguments := []string{"build", "-o", binary}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		arguments = append(arguments, "-race")
	}
	if output, err := exec.Command("go", append(arguments, "../cmd/terrace")...).CombinedOutput(); err != nil {
		return fmt.Errorf("building terrace: %w\n%s", err, output)
	}
	return nil
}

func pathFor(engine, dir string) (string, error) {
	// A version manager's shim for Python would be slow, and would look for its settings in HOME.
	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		return "", fmt.Errorf("the tests need python3: %w", err)
	}
	links := map[string]string{"terrace": suite.binary, "python3": string(python), engine: filepath.Join(suite.tools, "bin", engine)}
	path := []string{dir}
	for _, entry := range filepath.SplitList(os.Getenv("PATH")) {
		programs, _ := os.ReadDir(entry) // PATH may name directories that do not exist
		isEngine := func(program os.DirEntry) bool { return program.Name() == "terraform" || program.Name() == "tofu" }
		if !slices.ContainsFunc(programs, isEngine) {
			path = append(path, entry)
			continue
		}
		for _, program := range slices.DeleteFunc(programs, isEngine) {
			if links[program.Name()] == "" {
				links[program.Name()] = filepath.Join(entry, program.Name())
			}
		}
	}
	err = os.Mkdir(dir, 0o755)
	for name, target := range links {
		err = errors.Join(err, os.Symlink(target, filepath.Join(dir, name)))
	}
	return strings.Join(path, string(filepath.ListSeparator)), err
}

// environment isolates a test in its directory.
func environment(engine, dir string) []string {
	return []string{
		"PATH=" + suite.path[engine],
		"HOME=" + filepath.Join(dir, ".user"),
		"TERRACE_HOME=" + filepath.Join(dir, "home"),
		"TF_CLI_CONFIG_FILE=" + filepath.Join(suite.tools, "terraformrc"),
		"ENGINE=" + engine, "TOOLS=" + suite.tools, "EXAMPLES=" + filepath.Join(suite.root, "examples"),
		"GIT_AUTHOR_NAME=terrace", "GIT_AUTHOR_EMAIL=terrace@example.com",
		"GIT_COMMITTER_NAME=terrace", "GIT_COMMITTER_EMAIL=terrace@example.com",
		"GORACE=atexit_sleep_ms=0", "TERM=xterm",
	}
}
