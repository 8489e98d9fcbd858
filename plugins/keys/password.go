package keys

import (
	"cmp"
	"crypto/rand"
	mathrand "math/rand/v2"
	"path/filepath"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

const minLength, defaultLength, maxLength = 6, 8, 4096

func createPassword(l *ledger) error {
	node, err := settings(l.op)
	if err != nil {
		return err
	}
	name, reuse := node.Get("secret_name").Text(), node.Get("use_secret_if_exists").IsTrue()
	if reuse && name == "" {
		return plugins.Finalf("use_secret_if_exists needs a secret_name")
	}
	// A deployment's work directory is named by its id.
	deploymentID := filepath.Base(filepath.Dir(l.op.Instance.Dir))
	name = cmp.Or(name, "ps_"+deploymentID+"_"+l.op.Instance.ID)
	password, exists, err := l.op.Secrets.Secret(name)
	if err != nil {
		return err
	}
	if usable := exists && (reuse || l.owns(item{Secret: name})); !usable {
		if l.Private == "" {
			if l.Private, err = generatePassword(node); err != nil {
				return err
			}
		}
		if err := l.publish([]item{{Secret: name, Content: l.Private}}, "use_secret_if_exists"); err != nil {
			return err
		}
		password = value.String(l.Private).Sensitive()
	}
	l.setProperty("secret_name", value.String(name))
	l.setProperty("password", password)
	return nil
}

func deletePassword(l *ledger) error { return l.removeAll("secret_name", "password") }

// generatePassword takes from each group at least as many characters as its property says, or none for -1.
func generatePassword(node value.Value) (string, error) {
	length, err := integer(node, "length", defaultLength)
	if err != nil {
		return "", err
	}
	if length < minLength || length > maxLength {
		return "", plugins.Finalf("length must be from %d to %d, not %d", minLength, maxLength, length)
	}
	var seed [32]byte
	rand.Read(seed[:])
	random := mathrand.New(mathrand.NewChaCha8(seed)) // ChaCha8 is cryptographically strong.
	var password []byte
	draw := func(characters string, count int) {
		for range count {
			password = append(password, characters[random.IntN(len(characters))])
		}
	}
	var alphabet string
	for _, group := range []struct{ name, characters string }{
		{"uppercase", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"},
		{"lowercase", "abcdefghijklmnopqrstuvwxyz"},
		{"digits", "0123456789"},
		{"symbols", " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"},
	} {
		switch least, err := integer(node, group.name, 0); {
		case err != nil:
			return "", err
		case least < -1:
			return "", plugins.Finalf("%s must be a count, or -1 for none, not %d", group.name, least)
		case least > length-len(password):
			return "", plugins.Finalf("uppercase, lowercase, digits and symbols add up to more than the length %d", length)
		case least >= 0:
			alphabet += group.characters
			draw(group.characters, least)
		}
	}
	if alphabet == "" {
		return "", plugins.Finalf("uppercase, lowercase, digits and symbols are all -1, which leaves no characters")
	}
	draw(alphabet, length-len(password))
	random.Shuffle(length, func(i, j int) { password[i], password[j] = password[j], password[i] })
	return string(password), nil
}
