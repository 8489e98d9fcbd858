package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/cmd/terrace/profile"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/server"
)

// shownProfile is a profile without its token.
type shownProfile struct {
	Name        string          `json:"name"`
	URL         engine.Optional `json:"url"`
	Active      bool            `json:"active"`
	Certificate engine.Optional `json:"certificate"`
}

func shown(p profile.Profile, active bool) shownProfile {
	return shownProfile{cmp.Or(p.Name, profile.Local), engine.Optional(p.URL), active, engine.Optional(p.Certificate)}
}

func (a *app) withProfiles(body func(book *profile.Book, args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		book, err := profile.Read(a.homeDir())
		if err != nil {
			return err
		}
		return body(book, args)
	}
}

func (a *app) profilesCommand() *cobra.Command {
	list := &cobra.Command{
		Use: "list", Short: "List the profiles", Example: example("profiles list"), Args: cobra.NoArgs,
		RunE: a.withProfiles(func(book *profile.Book, _ []string) error {
			rows := []shownProfile{shown(profile.Profile{}, book.Active == "")}
			for _, p := range book.Profiles {
				rows = append(rows, shown(p, p.Name == book.Active))
			}
			data, err := value.Of(rows)
			if a.json || err != nil {
				return show(a, rows, err)
			}
			a.out.Table(data.Items(), "name", "url", "active")
			return nil
		}),
	}
	current := &cobra.Command{
		Use: "show-current", Short: "Show the server that commands go to", Example: example("profiles show-current"), Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			chosen, err := a.chosenServer()
			return show(a, shown(chosen, true), err)
		},
	}
	remove := &cobra.Command{
		Use: "delete NAME", Short: "Forget a profile; its token stays valid", Example: example("profiles delete staging"), Args: cobra.ExactArgs(1),
		RunE: a.withProfiles(func(book *profile.Book, args []string) error {
			if _, ok := book.Find(args[0]); !ok {
				return deploy.Unknown("profile", args[0], namesOf(book.Profiles, func(p profile.Profile) string { return p.Name }))
			}
			book.Delete(args[0])
			if err := book.Save(); err != nil {
				return err
			}
			return done(a, named{args[0]}, "deleted profile "+args[0])
		}),
	}
	return group("profiles", "Choose the server that commands go to", a.useProfileCommand(), list, current, a.setProfileCommand(), remove)
}

// profileFlags change a profile.
type profileFlags struct {
	name, token, certificate string
	address                  profile.Address
	unchecked                bool
}

func (f *profileFlags) register(cmd *cobra.Command) {
	set := cmd.Flags()
	set.StringVarP(&f.token, "manager-token", "T", "", "the `TOKEN`, or - to read it from standard input")
	set.StringVar(&f.name, "profile-name", "", "keep it under this `NAME` (default: the host)")
	set.StringVar(&f.address.Port, "rest-port", "", "the server's `PORT` (default "+server.DefaultPort+" unless a URL is given)")
	set.BoolVar(&f.address.TLS, "ssl", false, "use HTTPS on loopback too")
	set.StringVarP(&f.certificate, "rest-certificate", "c", "", "trust the certificates in `FILE`, in place of the system's")
	set.BoolVar(&f.unchecked, "skip-credentials-validation", false, "do not try the server first")
	set.StringVarP(&f.token, "manager-password", "p", "", "the same as -T")
	set.StringP("manager-username", "u", "", "accepted for cfy, and ignored")
	set.String("manager-tenant", "", "accepted for cfy, and ignored")
	for _, name := range []string{"manager-password", "manager-username", "manager-tenant"} {
		_ = set.MarkHidden(name) // they were defined just above
	}
}

func (a *app) useProfileCommand() *cobra.Command {
	var flags profileFlags
	cmd := &cobra.Command{
		Use: "use SERVER", Short: "Send commands to a server, or to none for local", Args: cobra.ExactArgs(1),
		Long: `Send commands to SERVER, which is a URL, a host or a profile's name, until another is chosen.
"local" goes back to this home's own store. TERRACE_SERVER and TERRACE_TOKEN beat the profile.`,
		Example: example("profiles use https://terrace.example.com -T -", "profiles use local"),
		RunE: a.withProfiles(func(book *profile.Book, args []string) error {
			if args[0] == profile.Local {
				book.Active = ""
				if err := book.Save(); err != nil {
					return err
				}
				return done(a, shown(profile.Profile{}, true), "using the store of this home")
			}
			p, known := book.Find(args[0])
			if !known {
				p = profile.Profile{Name: args[0], URL: args[0]}
			}
			return a.useProfile(book, p, flags)
		}),
	}
	flags.register(cmd)
	return cmd
}

func (a *app) setProfileCommand() *cobra.Command {
	var flags profileFlags
	cmd := &cobra.Command{
		Use: "set", Short: "Change the active profile", Args: cobra.NoArgs, Example: example("profiles set -T -"),
		RunE: a.withProfiles(func(book *profile.Book, _ []string) error {
			p, ok := book.Find(book.Active)
			if !ok {
				return errors.New("no profile is active; choose one with: terrace profiles use SERVER")
			}
			book.Delete(p.Name)
			return a.useProfile(book, p, flags)
		}),
	}
	flags.register(cmd)
	return cmd
}

func (a *app) useProfile(book *profile.Book, p profile.Profile, flags profileFlags) (err error) {
	if flags.token == "-" {
		if flags.token, err = readSecret("-"); err != nil {
			return err
		}
	}
	if flags.certificate != "" {
		if p.Certificate, err = filepath.Abs(flags.certificate); err != nil {
			return err
		}
	}
	p.Name, p.Token = cmp.Or(flags.name, p.Name), cmp.Or(strings.TrimSpace(flags.token), p.Token, a.givenToken())
	flags.address.Host, flags.address.TLS = p.URL, flags.address.TLS || flags.certificate != ""
	if p.URL, err = flags.address.URL(server.DefaultPort); err != nil {
		return err
	}
	if p.Name == profile.Local {
		return fmt.Errorf("%q stands for no server; choose another name", p.Name)
	}
	sentence := "using the server " + p.URL
	if !flags.unchecked {
		remote, err := a.connect(p)
		if err != nil {
			return err
		}
		who, err := remote.Identity()
		if err != nil {
			return err
		}
		sentence += fmt.Sprintf(" as %s, with the role %s", who.Name, who.Role)
	}
	book.Use(p)
	if err := book.Save(); err != nil {
		return err
	}
	return done(a, shown(p, true), sentence)
}
