package terraform

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

func TestWhereaboutsRuleOutOnlyWhatIsCertain(t *testing.T) {
	files := fstest.MapFS{
		"plain/main.tf": {Data: []byte(`resource "terraform_data" "it" {}`)},
		"s3/main.tf":    {Data: []byte("terraform {\n backend \"s3\" {\n bucket = \"acme\"\n key = \"other\"\n }\n}\n")},
		"s3/app.hcl":    {Data: []byte(`key = "app"`)},
		"s3/db.hcl":     {Data: []byte(`key = "db"`)},
	}
	const s3, web = "s3 bucket=acme key=app", "http address=https://example.com/app"
	for _, c := range []struct {
		config, location string
		want             bool
	}{
		{`{"source": "plain"}`, s3, false},
		{`{"source": "s3"}`, s3, false},
		{`{"source": "s3"}`, "s3 bucket=acme key=other", true},
		{`{"source": "s3"}`, "s3 bucket=acme key=other/more", false},
		{`{"source": "s3", "backend_config": {"key": "app"}}`, s3, true},
		{`{"source": "s3", "backend_config": {"key": "?"}}`, s3, true},
		{`{"source": "s3", "backend_config": {"key": "?", "bucket": "dev"}}`, s3, false},
		{`{"source": "s3", "backend_config": "?"}`, s3, true},
		{`{"source": "s3", "backend_config_files": ["db.hcl", "app.hcl"]}`, s3, true},
		{`{"source": "s3", "backend_config_files": ["app.hcl", "db.hcl"]}`, s3, false},
		{`{"source": "s3", "backend_config_files": ["/elsewhere/app.hcl"]}`, s3, true},
		{`{"source": "s3", "flags_override": [{"backend-config": "key=app"}]}`, s3, true},
		{`{"source": "s3", "backend_config": {"key": "app"}, "workspace": "prod"}`, s3, false},
		{`{"source": "s3", "backend_config": {"key": "app"}, "workspace": "prod"}`, s3 + " (workspace prod)", true},
		{`{"source": "s3", "backend_config": {"key": "app"}, "workspace": "?"}`, s3 + " (workspace prod)", true},
		{`{"source": "s3", "backend": {"name": "s3", "options": {"key": "app"}}}`, s3, true},
		{`{"source": "s3", "backend": {"name": "s3", "options": {"key": "var.key"}}}`, s3, true},
		{`{"source": "s3", "backend": {"name": "gcs"}}`, s3, false},
		{`{"source": "s3", "backend_config": {"key": "\uE000secret key"}}`, s3, true},
		{`{"source": "?"}`, s3, true},
		{`{"source": "git::https://example.com/app.git"}`, s3, true},
		{`{"source": "git::https://example.com/app.git", "backend_config": {"key": "db"}}`, s3, false},
		{`{"source": "plain", "backend": {"name": "http"}, "environment_variables": {"TF_HTTP_ADDRESS": "https://example.com/db"}}`, web, false},
		{`{"source": "git::https://example.com/app.git", "environment_variables": {"TF_HTTP_ADDRESS": "https://example.com/db"}}`, web, true},
	} {
		if got := whereaboutsOf(files, flatOf(t, c.config)).allow(c.location); got != c.want {
			t.Errorf("%s may be at %q: got %t", c.config, c.location, got)
		}
	}
}

func TestOnlyTheSamePlaceIsSpeltAlike(t *testing.T) {
	spell := func(backend, rest string) string {
		return whereaboutsOf(fstest.MapFS{}, flatOf(t, `{"source": "m", "backend": `+backend+rest+`}`)).spelling()
	}
	const s3, pg = `{"name": "s3", "options": {"bucket": "acme", "key": "app", "encrypt": true}}`, `{"name": "pg", "options": {"schema_name": "app"}}`
	if one := spell(s3, ""); one == "" || strings.Contains(one, plugins.Ambient) ||
		one != spell(`{"name": "s3", "options": {"encrypt": true, "bucket": "acme"}}`, `, "backend_config": {"key": "app"}`) {
		t.Errorf("one place is spelt %q", one)
	}
	if spell(s3, "") == spell(s3, `, "workspace": "prod"`) || spell(pg, "") == spell(pg, `, "environment_variables": {"PGDATABASE": "prod"}`) {
		t.Error("two places are spelt alike")
	}
	if !strings.Contains(spell(pg, ""), plugins.Ambient) {
		t.Error("the environment decides which server it is")
	}
	if got := spell(s3, `, "backend_config": {"key": "?"}`) + spell(`{"name": "local"}`, ""); got != "" {
		t.Errorf("an unknown place, or the store, is spelt %q", got)
	}
}

// flatOf reads a resource_config in which "?" is unknown.
func flatOf(t *testing.T, text string) value.Value {
	t.Helper()
	config, err := value.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return settings.Normalize(value.Map().With("resource_config", config.Transform(func(part value.Value) value.Value {
		if part.Text() == "?" {
			return value.Unknown()
		}
		return part
	})))
}
