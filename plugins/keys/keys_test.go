package keys

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// vault is a secret store whose writes of one name can be made to fail.
type vault struct {
	held    map[string]string
	failing string
}

func newVault() *vault { return &vault{held: map[string]string{}} }

func (v *vault) Secret(key string) (value.Value, bool, error) {
	secret, found := v.held[key]
	return value.String(secret).Sensitive(), found, nil
}

func (v *vault) SetSecret(key string, secret value.Value) error {
	if key == v.failing {
		return errors.New("disk full")
	}
	v.held[key] = secret.Text()
	return nil
}

func (v *vault) DeleteSecret(key string) error {
	delete(v.held, key)
	return nil
}

// node is an instance with its record.
type node struct {
	plugins.Keeper
	plugins.Instance
	record  plugins.Record
	secrets *vault
	t       *testing.T
}

func (n *node) Record() (plugins.Record, error) { return n.record, nil }

func (n *node) SetRecord(record plugins.Record) error {
	n.record = record
	return nil
}

func newNode(t *testing.T, secrets *vault, properties string) *node {
	parsed, err := value.ParseJSON([]byte("{" + properties + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return &node{t: t, secrets: secrets, Instance: plugins.Instance{ID: "n_1", Dir: "/work/dep/n", Properties: parsed}}
}

const (
	createKey = "cloudify_ssh_key.operations.create"
	deleteKey = "cloudify_ssh_key.operations.delete"
	createPw  = "cloudify_types.password_secret.create"
	deletePw  = "cloudify_types.password_secret.delete"
)

// do runs a task, which must fail with the given text, or succeed if that is empty.
func (n *node) do(task, failure string) *node {
	n.t.Helper()
	runner := New().Begin(plugins.Execution{DeploymentID: "dep"})
	if strings.Contains(task, "password") {
		runner = PasswordSecret
	}
	_, err := runner.Run(n.t.Context(), &plugins.Operation{
		Task: task, Instance: &n.Instance, Keeper: n, Secrets: n.secrets, Unmasked: n.secrets, Log: func(plugins.Level, string) {},
	})
	if (err == nil) != (failure == "") || err != nil && !strings.Contains(err.Error(), failure) {
		n.t.Fatalf("%s gave %v, want %q", task, err, failure)
	}
	return n
}

func TestKeyPairSurvivesAFailedAttemptAndIsRemoved(t *testing.T) {
	home, secrets := t.TempDir(), newVault()
	t.Setenv("HOME", home)
	n := newNode(t, secrets, `"use_secret_store": true, "store_private_key_material": true,
		"resource_config": {"private_key_path": "~/k/id", "public_key_path": "~/k/id.pub"}`)
	secrets.failing = "dep-n_1_public"
	n.do(createKey, "disk full")
	private := secrets.held["dep-n_1_private"]
	secrets.failing = ""
	n.do(createKey, "").do(createKey, "")

	// ssh-keygen also refuses a private key that others can read.
	derived, err := exec.Command("ssh-keygen", "-y", "-f", filepath.Join(home, "k/id")).Output()
	public := strings.TrimSpace(string(derived))
	if err != nil || public != secrets.held["dep-n_1_public"] || public != n.Runtime.Get("public_key_export").Text() {
		t.Errorf("ssh-keygen gave %q, %v; the properties are %s", public, err, n.Runtime)
	}
	if exported := n.Runtime.Get("private_key_export"); !exported.IsSensitive() || exported.Text() != private || !strings.Contains(private, "BEGIN RSA PRIVATE KEY") {
		t.Errorf("the private key changed, or is not marked: %s", exported)
	}

	if err := os.WriteFile(filepath.Join(home, "k/id.pub"), []byte("another's"), 0o600); err != nil {
		t.Fatal(err)
	}
	n.do(deleteKey, "").do(deleteKey, "")
	if left, _ := os.ReadDir(filepath.Join(home, "k")); len(left) != 1 || left[0].Name() != "id.pub" || len(secrets.held)+n.Runtime.Len()+len(n.record.Data) > 0 {
		t.Errorf("left %v, %d secrets and %s", left, len(secrets.held), n.Runtime)
	}
	if n.do(createKey, "id.pub already exists, and is not overwritten"); len(secrets.held) > 0 {
		t.Error("a refused pair was partly stored")
	}
}

func TestExistingKeySecrets(t *testing.T) {
	const named = `"use_secret_store": true, "resource_config": {"key_name": "k"}`
	secrets := newVault()
	secrets.held["k_private"] = "private"
	reusing := newNode(t, secrets, named+`, "use_secrets_if_exist": true`).do(createKey, "only one of the secrets")
	secrets.held["k_public"] = "public"
	newNode(t, secrets, named).do(createKey, "set use_secrets_if_exist").do(deleteKey, "")
	if got := reusing.do(createKey, "").Runtime; got.Get("public_key_export").Text() != "public" || got.Get("secrets_key_owner").IsTrue() {
		t.Errorf("got %s", got)
	}
	if reusing.do(deleteKey, ""); len(secrets.held) != 2 {
		t.Errorf("%d secrets are left", len(secrets.held))
	}
}

func TestPassword(t *testing.T) {
	secrets := newVault()
	n := newNode(t, secrets, `"length": 40, "digits": 39, "uppercase": 1, "lowercase": -1, "symbols": -1`).do(createPw, "")
	password := secrets.held["ps_dep_n_1"]
	if got := n.do(createPw, "").Runtime.Get("password"); len(password) != 40 || !regexp.MustCompile(`^\d*[A-Z]\d*$`).MatchString(password) ||
		got.Text() != password || !got.IsSensitive() {
		t.Errorf("made %q, and shows %s", password, got)
	}
	newNode(t, secrets, `"secret_name": "ps_dep_n_1"`).do(createPw, "set use_secret_if_exists").do(deletePw, "")
	newNode(t, secrets, `"secret_name": "ps_dep_n_1", "use_secret_if_exists": true`).do(createPw, "").do(deletePw, "")
	if secrets.held["ps_dep_n_1"] != password {
		t.Error("another node changed the secret")
	}
	if n.do(deletePw, ""); len(secrets.held) > 0 {
		t.Error("the secret is left")
	}
	if n.do(createPw, ""); secrets.held["ps_dep_n_1"] == password {
		t.Error("a new install made the same password")
	}
}

func TestBadSettings(t *testing.T) {
	for _, test := range []struct{ task, properties, want string }{
		{createKey, `"resource_config": {"algorithm": "DSA"}`, "use RSA"},
		{createKey, `"resource_config": {"bits": 1000000}`, "bits must be from"},
		{createKey, `"resource_config": {"openssh_format": false}`, "cannot be false"},
		{createKey, `"resource_config": {"passphrase": "x"}`, "would not be encrypted"},
		{createKey, `"use_secret_store": false`, "kept nowhere"},
		{createKey, `"use_secrets_if_exist": true`, "needs use_secret_store"},
		{createPw, `"length": 5`, "length must be from 6"},
		{createPw, `"length": "long"`, "must be an integer"},
		{createPw, `"digits": 5, "symbols": 4`, "more than the length 8"},
		{createPw, `"uppercase": -1, "lowercase": -1, "digits": -1, "symbols": -1`, "no characters"},
		{createPw, `"use_secret_if_exists": true`, "needs a secret_name"},
	} {
		newNode(t, newVault(), test.properties).do(test.task, test.want)
	}
}
