package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// serveProvider offers one provider, packed, as a network mirror, and counts its downloads.
func (o *operator) serveProvider(address string) *atomic.Int32 {
	platform := runtime.GOOS + "_" + runtime.GOARCH
	unpacked, err := filepath.Glob(filepath.Join(suite.tools, "providers", address, "*", platform))
	if err != nil || len(unpacked) != 1 {
		o.Fatalf("found %v for %s: %v", unpacked, address, err)
	}
	version := filepath.Base(filepath.Dir(unpacked[0]))
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	o.check(errors.Join(writer.AddFS(os.DirFS(unpacked[0])), writer.Close()))

	downloads := new(atomic.Int32)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch path.Base(r.URL.Path) {
		case "index.json":
			fmt.Fprintf(w, `{"versions": {%q: {}}}`, version)
		case version + ".json":
			fmt.Fprintf(w, `{"archives": {%q: {"url": "provider.zip"}}}`, platform)
		case "provider.zip":
			if r.Method == http.MethodGet {
				downloads.Add(1)
			}
			_, _ = w.Write(archive.Bytes())
		}
	}))
	o.Cleanup(server.Close)
	o.write("mirror.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	o.write("terraformrc", fmt.Sprintf("disable_checkpoint = true\nprovider_installation {\n  network_mirror { url = %q }\n}\n", server.URL+"/"))
	o.env = append(o.env, "TF_CLI_CONFIG_FILE="+o.path("terraformrc"), "SSL_CERT_FILE="+o.path("mirror.pem"))
	return downloads
}

// TestEightProcessesShareAColdHome starts with no store, no key and no cached provider.
func TestEightProcessesShareAColdHome(t *testing.T) {
	t.Parallel()
	o := newOperator(t, "terraform")
	downloads := o.serveProvider("registry.terraform.io/hashicorp/random")
	o.write("cold/module/main.tf", `resource "random_id" "it" { byte_length = 8 }`)
	o.write("cold/blueprint.yaml", "tosca_definitions_version: terrace_1_0\nnode_templates:\n  a: {type: terraform.Module, properties: {source: module}}\n")
	var running []*job
	for at := range 8 {
		running = append(running, o.start("apply", "cold/blueprint.yaml", "-d", fmt.Sprint("d", at), "--auto-approve"))
	}
	for _, j := range running {
		if o.wait(j) != 0 {
			t.Error(o.output)
		}
	}
	var states []struct{ Resources int }
	if o.query(&states, "state", "list"); len(states) != 8 {
		t.Errorf("the states are %v", states)
	}
	if copies := o.providerCopies(); copies != 1 || downloads.Load() != 1 {
		t.Errorf("the provider was downloaded %d times, and is stored %d times", downloads.Load(), copies)
	}

	if o.run("gc"); o.providerCopies() != 1 {
		t.Error("gc removed a provider that was just used")
	}
	if o.run("gc", "--keep-days", "0"); o.providerCopies() != 0 {
		t.Error("gc left an unused provider")
	}
	if o.run("uninstall", "d0"); !strings.Contains(o.output, "1 destroyed") {
		t.Error(o.output)
	}
}

func (o *operator) providerCopies() (count int) {
	o.check(filepath.WalkDir(o.path("home"), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.HasPrefix(entry.Name(), "terraform-provider-") {
			count++
		}
		return err
	}))
	return count
}

// dropPrivileges has an operator who is root go on as nobody, with programs that nobody can reach.
func (o *operator) dropPrivileges() {
	if os.Geteuid() != 0 {
		return
	}
	const nobody = 65534
	o.check(os.Mkdir(o.path("bin"), 0o755))
	for name, from := range map[string]string{"terrace": o.binary, "terraform": filepath.Join(suite.tools, "bin/terraform")} {
		program, err := os.ReadFile(from)
		o.check(err)
		syscall.ForkLock.RLock() // a process forked meanwhile would keep the program busy
		err = os.WriteFile(o.path("bin/"+name), program, 0o755)
		syscall.ForkLock.RUnlock()
		o.check(err)
	}
	o.check(errors.Join(os.Chown(o.dir, nobody, nobody), os.Chown(o.temp, nobody, nobody)))
	o.binary, o.attributes = o.path("bin/terrace"), &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	o.env = append(o.env, "PATH="+o.path("bin")+":/usr/bin:/bin", "TF_CLI_CONFIG_FILE="+o.path("terraformrc"))
	o.write("terraformrc", "disable_checkpoint = true\n")
}

// TestWithoutPrivileges needs no service or root, and so can also meet a store that it may not write.
func TestWithoutPrivileges(t *testing.T) {
	t.Parallel()
	o := newOperator(t, "terraform")
	o.dropPrivileges()
	o.run("apply", "bp/chaos.yaml", "-d", "d", "-i", "generation=1", "--auto-approve")
	o.run("drift", "-d", "d")
	o.run("executions", "start", "heal", "-d", "d")
	o.run("backup", "backup")
	built := readFile(t, o.path("ledger"))

	database := o.path("home/terrace.db")
	o.check(os.Chmod(database, 0o400))
	code := o.wait(o.start("apply", "-d", "d", "-i", "generation=2", "--auto-approve"))
	if code != 1 || !strings.Contains(o.output, "terrace.db is not writable") || readFile(t, o.path("ledger")) != built {
		t.Errorf("with an unwritable store, got exit code %d:\n%s", code, o.output)
	}
	o.check(os.Chmod(database, 0o600))
	o.run("uninstall", "d")
	o.run("gc")
}
