package keys

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

const minBits, defaultBits, maxBits = 1024, 2048, 16384

// keyRequest is an RSAKey node's settings.
type keyRequest struct {
	name, comment               string
	bits                        int
	privatePath, publicPath     string
	useStore, reuse             bool
	exportPrivate, exportPublic bool
}

func readKeyRequest(op *plugins.Operation, deploymentID string) (r keyRequest, err error) {
	node, err := settings(op)
	if err != nil {
		return r, err
	}
	config := node.Get("resource_config")
	r = keyRequest{
		name:     cmp.Or(config.Get("key_name").Text(), node.Get("key_name").Text(), deploymentID+"-"+op.Instance.ID),
		comment:  strings.Join(strings.Fields(config.Get("comment").Text()), " "),
		useStore: node.Get("use_secret_store").IsTrue(), reuse: node.Get("use_secrets_if_exist").IsTrue(),
		exportPrivate: node.Get("store_private_key_material").IsTrue(),
		exportPublic:  node.Get("store_public_key_material").Text() != "false",
	}
	if r.bits, err = integer(config, "bits", defaultBits); err != nil {
		return r, err
	}
	if r.privatePath, err = expand(config.Get("private_key_path").Text()); err != nil {
		return r, err
	}
	if r.publicPath, err = expand(config.Get("public_key_path").Text()); err != nil {
		return r, err
	}
	return r, r.check(config)
}

func (r keyRequest) check(config value.Value) error {
	switch algorithm := config.Get("algorithm").Text(); {
	case algorithm != "" && !strings.EqualFold(algorithm, "RSA"):
		return plugins.Finalf("the algorithm %s is not supported; use RSA", algorithm)
	case config.Get("openssh_format").Text() == "false":
		return plugins.Finalf("openssh_format cannot be false; the public key has no other format")
	case !config.Get("passphrase").IsEmpty():
		return plugins.Finalf("passphrase is not supported, so the private key would not be encrypted; remove it")
	case r.bits < minBits || r.bits > maxBits:
		return plugins.Finalf("bits must be from %d to %d, not %d", minBits, maxBits, r.bits)
	case r.reuse && !r.useStore:
		return plugins.Finalf("use_secrets_if_exist needs use_secret_store")
	case !r.useStore && r.privatePath == "" && !r.exportPrivate:
		return plugins.Finalf("the private key would be kept nowhere; set use_secret_store or private_key_path")
	case r.privatePath != "" && r.privatePath == r.publicPath:
		return plugins.Finalf("private_key_path and public_key_path name the same file")
	}
	return nil
}

// expand makes a path absolute, so that an uninstall finds it from any directory.
func expand(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	if rest, found := strings.CutPrefix(path, "~/"); found {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	return filepath.Abs(path)
}

func createKeyPair(l *ledger, deploymentID string) error {
	r, err := readKeyRequest(l.op, deploymentID)
	if err != nil {
		return err
	}
	private, public, err := r.material(l)
	if err != nil {
		return err
	}
	var items []item
	if r.useStore {
		items = append(items, item{Secret: r.name + "_private", Content: private}, item{Secret: r.name + "_public", Public: true, Content: public})
	}
	if r.privatePath != "" {
		items = append(items, item{Path: r.privatePath, Mode: 0o600, Content: private})
	}
	if r.publicPath != "" {
		items = append(items, item{Path: r.publicPath, Mode: 0o644, Content: public})
	}
	if err := l.publish(items, "use_secrets_if_exist"); err != nil {
		return err
	}
	for _, property := range []struct {
		key    string
		value  value.Value
		wanted bool
	}{
		{"secret_key_name", value.String(r.name), r.useStore},
		{"secrets_key_owner", value.Bool(l.owns(item{Secret: r.name + "_private"})), r.useStore},
		{"private_key_path", value.String(r.privatePath), r.privatePath != ""},
		{"public_key_path", value.String(r.publicPath), r.publicPath != ""},
		{"private_key_export", value.String(private).Sensitive(), r.exportPrivate},
		{"public_key_export", value.String(public), r.exportPublic},
	} {
		if property.wanted {
			l.setProperty(property.key, property.value)
		}
	}
	return nil
}

// material returns the existing secrets if they are to be used, else the pair made before, else a new one.
func (r keyRequest) material(l *ledger) (private, public string, err error) {
	if r.reuse {
		private, hasPrivate, err := l.current(item{Secret: r.name + "_private"})
		if err != nil {
			return "", "", err
		}
		public, hasPublic, err := l.current(item{Secret: r.name + "_public", Public: true})
		if err != nil || hasPrivate && hasPublic {
			return private, public, err
		}
		if hasPrivate && private != l.Private || hasPublic && public != l.Public {
			return "", "", plugins.Finalf("only one of the secrets %s_private and %[1]s_public exists; create the other, or delete it", r.name)
		}
	}
	if l.Private == "" {
		l.Private, l.Public, err = generateKeyPair(r.bits, r.comment)
	}
	return l.Private, l.Public, err
}

func generateKeyPair(bits int, comment string) (private, public string, err error) {
	key, err := rsa.GenerateKey(rand.Reader, bits)
	if err != nil {
		return "", "", err
	}
	sshKey, err := ssh.NewPublicKey(&key.PublicKey)
	if err != nil {
		return "", "", err
	}
	private = string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	public = strings.TrimSpace(string(ssh.MarshalAuthorizedKey(sshKey)))
	return private, strings.TrimSpace(public + " " + comment), nil
}

func deleteKeyPair(l *ledger) error {
	return l.removeAll("secret_key_name", "secrets_key_owner", "private_key_path", "public_key_path", "private_key_export", "public_key_export")
}
