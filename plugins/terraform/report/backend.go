package report

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins/terraform/daemon"
)

// Backend is a backend's merged settings, as init wrote them down. The zero Backend is none.
type Backend struct {
	Kind   string
	Config value.Value
}

// ParseBackend reads .terraform/terraform.tfstate.
func ParseBackend(text []byte) (Backend, error) {
	noted, err := value.ParseJSON(text)
	return Backend{noted.Get("backend", "type").Text(), noted.Get("backend", "config")}, err
}

// locationKeys are the settings that say where a state is, each with the
// environment variables that stand in for it. None is a credential.
func locationKeys(kind string) []string {
	switch kind {
	case "local":
		return []string{"path", "workspace_dir"}
	case "s3":
		return []string{"bucket", "key", "workspace_key_prefix"}
	case "azurerm":
		return []string{"storage_account_name", "container_name", "key"}
	case "pg":
		return []string{"conn_str PG_CONN_STR", "host PGHOST", "port PGPORT", "database PGDATABASE",
			"schema_name PG_SCHEMA_NAME", "table_name PG_TABLE_NAME"}
	case "http":
		return []string{"address TF_HTTP_ADDRESS"}
	case "consul":
		return []string{"address CONSUL_HTTP_ADDR", "path"}
	case "kubernetes":
		return []string{"host KUBE_HOST", "config_context KUBE_CTX", "namespace KUBE_NAMESPACE", "secret_suffix"}
	case "remote", "cloud":
		return []string{"hostname TF_CLOUD_HOSTNAME", "organization TF_CLOUD_ORGANIZATION", "workspaces"}
	}
	return []string{"namespace", "bucket", "container", "prefix", "key", "path"}
}

// Location says where the backend keeps its states, without credentials.
func (b Backend) Location(getenv func(name string) string) string {
	return strings.Join(append([]string{b.Kind}, b.Coordinates(getenv)...), " ")
}

// Coordinates returns the settings that make up [Backend.Location], less those that are unknown.
func (b Backend) Coordinates(getenv func(name string) string) (parts []string) {
	for _, names := range locationKeys(b.Kind) {
		key, variable, _ := strings.Cut(names, " ")
		given := b.Config.Get(key)
		text := cmp.Or(given.Text(), getenv(variable))
		if given.Len() > 0 {
			text = string(given.JSON())
		}
		if key == "conn_str" || key == "address" {
			text = daemon.Portless(withoutLogin(text))
		}
		if text != "" && !given.HasUnknown() {
			parts = append(parts, key+"="+text)
		}
	}
	return parts
}

// StandIns returns, for each part of the location, the environment variable that decides it, or "".
func (b Backend) StandIns() (variables []string) {
	for _, names := range locationKeys(b.Kind) {
		key, variable, _ := strings.Cut(names, " ")
		if !b.Config.Get(key).IsEmpty() {
			variable = ""
		}
		variables = append(variables, variable)
	}
	return variables
}

// withoutLogin keeps only what locates a server's resource in a URL or a libpq connection string.
func withoutLogin(address string) string {
	if parsed, err := url.Parse(address); err == nil && strings.Contains(address, "://") {
		query := parsed.Query()
		for name := range query {
			if regexp.MustCompile(`(?i)token|api.?key|access.?key|^code$|sig|secret|pass|user|auth|credential|ssl|timeout`).MatchString(name) {
				query.Del(name)
			}
		}
		parsed.User, parsed.RawQuery = nil, query.Encode()
		return parsed.String()
	}
	if !strings.ContainsAny(address, "=@") {
		return address
	}
	var kept []string
	for _, setting := range regexp.MustCompile(`(\w+)\s*=\s*('(?:\\.|[^'])*'|\S*)`).FindAllStringSubmatch(address, -1) {
		if name := setting[1]; name == "host" || name == "port" || name == "dbname" {
			kept = append(kept, name+":"+setting[2])
		}
	}
	return strings.Join(kept, ",")
}
