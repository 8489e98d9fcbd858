package providers_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/terrace/terrace/plugins/terraform/providers"
)

func TestVerifyNoticesAReplacedProgram(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, ".terraform/providers/example.com/acme/thing/1.0.0/os_arch")
	program := filepath.Join(dir, "terraform-provider-thing_v1.0.0")
	err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(program, []byte("good"), 0o700))
	hash, hashErr := dirhash.HashDir(dir, "", dirhash.Hash1)
	lock := fmt.Appendf(nil, "provider \"example.com/acme/thing\" {\n version = \"1.0.0\"\n hashes = [%q]\n}\n", hash)
	info, statErr := os.Stat(program)
	if err := errors.Join(err, hashErr, statErr, os.WriteFile(filepath.Join(root, ".terraform.lock.hcl"), lock, 0o600)); err != nil {
		t.Fatal(err)
	}
	var verifier providers.Verifier
	found := providers.Installed(root)
	if len(found) != 1 || found[0].Program != program || !verifier.Verify(found[0]) {
		t.Fatalf("the locked package is not found or not accepted: %v", found)
	}
	// It has the same length and the same date.
	other := filepath.Join(root, "other")
	if err := errors.Join(os.WriteFile(other, []byte("evil"), 0o700), os.Chtimes(other, info.ModTime(), info.ModTime()), os.Rename(other, program)); err != nil {
		t.Fatal(err)
	}
	if verifier.Verify(found[0]) {
		t.Error("a replaced program is accepted")
	}
}
