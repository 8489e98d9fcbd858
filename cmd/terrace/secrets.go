package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
)

func (a *app) secretsCommand() *cobra.Command {
	get := &cobra.Command{
		Use: "get KEY", Short: "Show a secret with its value", Example: example("secrets get db_password"), Args: cobra.ExactArgs(1),
		RunE: a.withService(func(e service, args []string) error {
			found, err := e.Secret(args[0])
			return show(a, found, err)
		}),
	}
	list := listing(a, &cobra.Command{Use: "list", Short: "List the secrets without their values", Example: example("secrets list")},
		func(e service, _ []string) ([]engine.Secret, error) { return e.Secrets() }, "key", "created_at", "updated_at")
	remove := &cobra.Command{
		Use: "delete KEY", Short: "Delete a secret", Example: example("secrets delete db_password"), Args: cobra.ExactArgs(1),
		RunE: a.withService(func(e service, args []string) error {
			if err := e.DeleteSecret(args[0]); err != nil {
				return err
			}
			return done(a, named{args[0]}, "deleted secret "+args[0])
		}),
	}
	rotate := &cobra.Command{
		Use: "rotate-key", Short: "Encrypt the whole store under a new key", Example: example("secrets rotate-key"), Args: cobra.NoArgs,
		RunE: a.withHome(func(e *engine.Engine, _ []string) error {
			retired, err := e.RotateKey()
			if err != nil {
				return err
			}
			return done(a, struct {
				OldKeyFile string `json:"old_key_file"`
			}{retired}, "the store has a new key; back it up. Earlier backups need the old one, which is now "+retired)
		}),
	}
	return group("secrets", "Keep the values that get_secret reads",
		a.setSecretCommand("create", "Create a secret", engine.SecretChange{MayCreate: true}),
		a.setSecretCommand("update", "Change a secret's value", engine.SecretChange{MayUpdate: true}), get, list, remove, rotate)
}

func (a *app) setSecretCommand(name, short string, change engine.SecretChange) *cobra.Command {
	var text, file string
	var isMap, isList bool
	cmd := &cobra.Command{
		Use: name + " KEY", Short: short, Args: cobra.ExactArgs(1), Example: example("secrets " + name + " db_password -f password.txt"),
		RunE: a.withService(func(e service, args []string) (err error) {
			if file != "" {
				if text, err = readSecret(file); err != nil {
					return err
				}
			}
			change.Key, change.Value = args[0], value.String(text)
			parsed, _ := value.ParseJSON(bytes.TrimPrefix([]byte(text), []byte("\ufeff"))) // what is not JSON has neither kind
			switch {
			case isMap && parsed.Kind() != value.KindMap || isList && parsed.Kind() != value.KindList:
				return errors.New("with --dict the value must be a JSON object, and with --list a JSON array")
			case isMap || isList || keepsKind(e, change.Key, parsed.Kind()):
				change.Value = parsed
			}
			if err := e.SetSecret(change); err != nil {
				return err
			}
			return done(a, named{change.Key}, "stored secret "+change.Key)
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&text, "secret-string", "s", "", "the `VALUE`; other users of this machine can see a command line")
	flags.StringVarP(&file, "secret-file", "f", "", "read the value from `FILE`, or from standard input for -")
	flags.BoolVar(&isMap, "dict", false, "the value is a JSON object")
	flags.BoolVar(&isList, "list", false, "the value is a JSON array")
	flags.BoolVar(&change.Hidden, "hidden-value", false, "mark it as hidden")
	if change.MayCreate {
		flags.BoolVarP(&change.MayUpdate, "update-if-exists", "u", false, "replace a secret of that name")
	}
	cmd.MarkFlagsOneRequired("secret-string", "secret-file")
	cmd.MarkFlagsMutuallyExclusive("secret-string", "secret-file")
	return cmd
}

// keepsKind reports whether a secret is a map or a list, and the new value is one too.
func keepsKind(e service, key string, kind value.Kind) bool {
	if kind != value.KindMap && kind != value.KindList {
		return false
	}
	stored, err := e.Secret(key) // storing the new value will report any error
	return err == nil && stored.Value.Kind() == kind
}

// readSecret keeps the file's bytes, a final newline too: keys and certificates need it.
func readSecret(path string) (string, error) {
	data, err := readFile(path)
	if err == nil && !utf8.Valid(data) {
		err = fmt.Errorf("%s is not UTF-8 text; encode a binary secret, as base64 for example", path)
	}
	return string(data), err
}

func readFile(path string) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(os.Stdin)
	}
	return os.ReadFile(path)
}
