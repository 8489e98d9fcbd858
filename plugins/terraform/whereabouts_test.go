package terraform

import (
	"testing"
	"testing/fstest"

	"github.com/terrace/terrace/blueprint/value"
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
		{`{"source": "?"}`, s3, true},
		{`{"source": "git::https://example.com/app.git"}`, s3, true},
		{`{"source": "git::https://example.com/app.git", "backend_config": {"key": "db"}}`, s3, false},
		{`{"source": "plain", "backend": {"name": "http"}, "environment_variables": {"TF_HTTP_ADDRESS": "https://example.com/db"}}`, web, false},
		{`{"source": "git::https://example.com/app.git", "environment_variables": {"TF_HTTP_ADDRESS": "https://example.com/db"}}`, web, true},
	} {
		config, err := value.ParseJSON([]byte(c.config))
		if err != nil {
			t.Fatal(err)
		}
		config = config.Transform(func(part value.Value) value.Value {
			if part.Text() == "?" {
				return value.Unknown()
			}
			return part
		})
		flat := settings.Normalize(value.Map().With("resource_config", config))
		if got := whereaboutsOf(files, flat).allow(c.location); got != c.want {
			t.Errorf("%s may be at %q: got %t", c.config, c.location, got)
		}
	}
}
