package settings_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

func parse(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v.Transform(func(part value.Value) value.Value {
		if part.Text() == "?" {
			return value.Unknown()
		}
		return part.SensitiveIf(strings.HasPrefix(part.Text(), "secret"))
	})
}

func flat(t *testing.T, config string) value.Value {
	t.Helper()
	return settings.Normalize(parse(t, `{"resource_config": `+config+`}`))
}

func TestOnlyAVersionMakesARegistrySource(t *testing.T) {
	for config, bundled := range map[string]bool{
		`{"source": "a/b/c"}`: true, `{"source": "a/b/c", "version": 1.10}`: false, `{"source": {"location": "h.test/a/b/c//d", "version": "1.10"}}`: false,
	} {
		if got, err := settings.ParseSource(flat(t, config)); err != nil || got.IsBundled() != bundled || !bundled && got.Version != "1.10" {
			t.Errorf("%s: got %+v, %v", config, got, err)
		}
	}
	for _, location := range []string{"./a/b/c", "a/b", "/a/b/c", "git::https://h.test/a"} {
		if _, err := settings.ParseSource(flat(t, `{"version": "1", "source": "`+location+`"}`)); err == nil {
			t.Errorf("%s took a version", location)
		}
	}
}

func TestDefaultsReachOnlyWhatDeclaresOrNamesThem(t *testing.T) {
	given := flat(t, `{"variables": {"own": null}, "backend": {"options": {"key": "var.key"}},
		"default_variables": {"own": 1, "taken": 2, "key": 3, "dropped": "?"}}`)
	got := settings.WithDefaults(given, func(name string) bool { return name == "own" || name == "taken" })
	if want := parse(t, `{"variables": {"own": null, "taken": 2}, "default_variables": {"key": 3}}`); !got.Without("backend").Equal(want) {
		t.Errorf("got %s", got)
	}
}

func TestWhatAnUnknownValueHoldsUp(t *testing.T) {
	for config, want := range map[string]struct {
		blocker string
		located bool
	}{
		`{"variables": {"a": "?"}, "default_variables": {"b": "?"}}`:          {"", true},
		`{"provider": [{"name": "p", "options": {"a": "?"}}]}`:                {"provider", true},
		`{"environment_variables": {"A": "?"}}`:                               {"environment_variables", false},
		`{"variables": {"a": "?"}, "backend": {"options": {"key": "var.a"}}}`: {"backend", false},
	} {
		if _, located := settings.Locating(flat(t, config)); located != want.located || settings.Unplannable(flat(t, config)) != want.blocker {
			t.Errorf("%s: located %v, held up by %q", config, located, settings.Unplannable(flat(t, config)))
		}
	}
}

func TestSpellingsOfASourceAgree(t *testing.T) {
	want := settings.Source{Location: "a.zip", Path: "x"}
	for _, config := range []string{
		`{"source": "a.zip", "source_path": "./x"}`,
		`{"source": {"location": "a.zip"}, "source_path": "x/"}`,
		`{"source": {"location": "a.zip", "source_path": "/x"}, "source_path": "y"}`,
	} {
		if got, err := settings.ParseSource(flat(t, config)); !reflect.DeepEqual(got, want) || err != nil {
			t.Errorf("%s: got %+v, %v", config, got, err)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for config, want := range map[string]string{
		`{}`:                               "no source",
		`{"source": "a", "contents": "b"}`: "both set",
		`{"source": {"url": "a"}}`:         `unknown key "url"`,
		`{"source": "a", "source_path": "x/../.."}`:                      "leaves the source",
		`{"source": "a", "variables": [1]}`:                              "variables must be of type map, not list",
		`{"source": "a", "workspace": "../x"}`:                           "cannot name a workspace",
		`{"source": "a", "lock_timeout": "soon"}`:                        "neither seconds nor a duration",
		`{"source": "a", "flags_override": ["state=x"]}`:                 "-state, which cannot be overridden",
		`{"source": "a", "flags_override": [{"var": "secret"}]}`:         "a command line would expose",
		`{"source": "a", "environment_variables": {"A=B": 1}}`:           "cannot be an environment variable",
		`{"source": "a", "environment_variables": {"TF_DATA_DIR": "x"}}`: "TF_DATA_DIR",
	} {
		_, err := settings.ParseSource(flat(t, config))
		if err == nil {
			_, err = settings.Parse(flat(t, config))
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", config, err, want)
		}
	}
}

func TestFlagsGoOnlyWhereTheyBelong(t *testing.T) {
	s, err := settings.Parse(flat(t, `{"targets": ["a.b"], "lock": false, "lock_timeout": 30,
		"flags_override": ["compact_warnings", {"replace": "c.d"}, "-upgrade", "no-color"]}`))
	if err != nil {
		t.Fatal(err)
	}
	for subcommand, want := range map[string]string{
		"init":    "-upgrade",
		"plan":    "-target=a.b -lock=false -lock-timeout=30s -compact-warnings -replace=c.d",
		"destroy": "-target=a.b -lock=false -lock-timeout=30s -compact-warnings",
		"apply":   "-lock=false -lock-timeout=30s -compact-warnings",
	} {
		if got := strings.Join(s.Flags.For(subcommand), " "); got != want {
			t.Errorf("%s: got %q, want %q", subcommand, got, want)
		}
	}
}

func TestEnvironmentAsText(t *testing.T) {
	s, err := settings.Parse(flat(t, `{"environment_variables": {"A": true, "B": 1.50, "C": {"k": [1]}, "D": null, "TF_WORKSPACE": "w"},
		"backend": {"credentials": {"E": "x=y"}}}`))
	if want := []string{"A=true", "B=1.50", `C={"k":[1]}`, "E=x=y"}; err != nil || !slices.Equal(s.Environment, want) || s.Workspace != "w" {
		t.Errorf("got %q in %q, %v", s.Environment, s.Workspace, err)
	}
}

func TestAnOverrideHoldsUntilTheBlueprintChanges(t *testing.T) {
	first := flat(t, `{"source": {"location": "a", "password": "one"}, "variables": {"x": 1, "y": 1}}`)
	overrides, err := settings.Overriding(nil, first, parse(t, `{"source": "b", "source_path": "", "variables": {"x": 2, "y": 2}}`))
	if err != nil {
		t.Fatal(err)
	}
	second := flat(t, `{"source": {"location": "a", "password": "two"}, "variables": {"x": 1, "y": 3}}`)
	got := settings.Overridden(second, settings.Holding(overrides, second))
	if want := flat(t, `{"source": "b", "variables": {"x": 2, "y": 3}}`); !got.Equal(want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDifferencesNameNoValue(t *testing.T) {
	got := settings.Differences(flat(t, `{"source": "a", "variables": {"x": 1, "gone": null, "same": 1}}`),
		flat(t, `{"source": "b", "variables": {"x": 2, "same": 1}, "workspace": "w"}`))
	if want := []string{"input x changes", "input gone changes", "setting workspace changes"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestFreshness(t *testing.T) {
	recorded := flat(t, `{"variables": {"token": "secret1", "url": "old", "lost": "old", "name": "old"}, "environment_variables": {"A": "old"}}`)
	today := flat(t, `{"variables": {"token": "secret2", "url": "new", "lost": "?", "name": "new"}, "environment_variables": {"A": "new", "B": "secret3"}}`)
	feeds := func(name string) bool { return name != "name" }
	for _, c := range []struct {
		got  value.Value
		want string
	}{
		{settings.Freshness{Variable: feeds, SecretsOnly: true}.Freshened(recorded, today),
			`{"variables": {"token": "secret2", "url": "old", "lost": "old", "name": "old"}, "environment_variables": {"A": "old", "B": "secret3"}}`},
		{settings.Freshness{Variable: feeds}.Freshened(recorded, today),
			`{"variables": {"token": "secret2", "url": "new", "lost": "old", "name": "old"}, "environment_variables": {"A": "new", "B": "secret3"}}`},
		{settings.Preferring(recorded, today),
			`{"variables": {"token": "secret2", "url": "new", "lost": "old", "name": "new"}, "environment_variables": {"A": "new", "B": "secret3"}}`},
	} {
		if !c.got.Equal(flat(t, c.want)) {
			t.Errorf("got %s, want %s", c.got.JSON(), c.want)
		}
	}
}
