package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"
)

// tool is one pinned program. To add one, list it in [catalog] and name it in the Makefile.
type tool struct {
	// name is the tool's conda-forge package.
	name, version string
	// suffix tells a second version from the first, on our command line and in the bin directory.
	suffix string
	// programs are linked into the bin directory.
	programs []string
	// provider, if set, is the NAMESPACE/TYPE under which the tool joins the provider mirror.
	provider string
	// archive and checksums are the URLs of the maker's release. A tool without
	// them is a Python package.
	archive, checksums string
	// configure, if set, marks the release as source, and holds the flags to build it with.
	configure []string
}

func catalog() []tool {
	return []tool{
		hashicorp(tool{name: "terraform", version: "1.15.5", programs: []string{"terraform"}}),
		hashicorp(tool{name: "terraform", version: "0.13.7", suffix: "-0.13", programs: []string{"terraform"}}),
		hashicorp(tool{name: "terraform-provider-random", version: "3.9.0", provider: "hashicorp/random"}),
		hashicorp(tool{name: "terraform-provider-local", version: "2.9.0", provider: "hashicorp/local"}),
		hashicorp(tool{name: "terraform-provider-time", version: "0.14.0", provider: "hashicorp/time"}),
		hashicorp(tool{name: "terraform-provider-aws", version: "6.46.0", provider: "hashicorp/aws"}),
		gitHubProvider("Mastercard", "restapi", "3.0.0"),
		gitHubProvider("cyrilgdn", "postgresql", "1.26.0"),
		postgreSQL("16.14"),
		openTofu("1.11.5"),
		terragrunt("1.0.6"),
		tflint("0.62.1"),
		opa("1.17.0"),
		golangciLint("2.12.2"),
		ruff("0.16.9"),
		{name: "mypy", version: "2.3.0", programs: []string{"mypy"}},
	}
}

const platform = runtime.GOOS + "_" + runtime.GOARCH

func hashicorp(t tool) tool {
	base := cmp.Or(os.Getenv("HASHICORP_RELEASES"), "https://releases.hashicorp.com")
	stem := fmt.Sprintf("%s/%s/%s/%[2]s_%[3]s_", base, t.name, t.version)
	build := platform
	if strings.HasPrefix(t.version, "0.13.") && build == "darwin_arm64" {
		build = "darwin_amd64" // It predates Apple's processors, which emulate it.
	}
	t.archive, t.checksums = stem+build+".zip", stem+"SHA256SUMS"
	return t
}

func gitHubRelease(repository, tag string) string {
	base := cmp.Or(os.Getenv("GITHUB_RELEASES"), "https://github.com")
	return base + "/" + repository + "/releases/download/" + tag + "/"
}

// gitHubProvider describes a provider that is released as the Terraform registry asks.
func gitHubProvider(owner, kind, version string) tool {
	name := "terraform-provider-" + kind
	stem := gitHubRelease(owner+"/"+name, "v"+version) + name + "_" + version + "_"
	return tool{
		name: name, version: version, provider: strings.ToLower(owner) + "/" + kind,
		archive: stem + platform + ".zip", checksums: stem + "SHA256SUMS",
	}
}

func openTofu(version string) tool {
	stem := gitHubRelease("opentofu/opentofu", "v"+version) + "tofu_" + version + "_"
	return tool{
		name: "opentofu", version: version, programs: []string{"tofu"},
		archive: stem + platform + ".zip", checksums: stem + "SHA256SUMS",
	}
}

func terragrunt(version string) tool {
	base := gitHubRelease("gruntwork-io/terragrunt", "v"+version)
	return tool{
		name: "terragrunt", version: version, programs: []string{"terragrunt"},
		archive: base + "terragrunt_" + platform, checksums: base + "SHA256SUMS",
	}
}

// postgreSQL's makers publish only source. Up to version 16 it builds with just make and a C compiler.
func postgreSQL(version string) tool {
	base := cmp.Or(os.Getenv("POSTGRESQL_RELEASES"), "https://ftp.postgresql.org/pub/source")
	archive := base + "/v" + version + "/postgresql-" + version + ".tar.gz"
	return tool{
		name: "postgresql", version: version, programs: []string{"initdb", "postgres", "psql"},
		archive: archive, checksums: archive + ".sha256",
		configure: []string{"--without-readline", "--without-zlib", "--without-icu", "CFLAGS=-O0"},
	}
}

func tflint(version string) tool {
	base := gitHubRelease("terraform-linters/tflint", "v"+version)
	return tool{
		name: "tflint", version: version, programs: []string{"tflint"},
		archive: base + "tflint_" + platform + ".zip", checksums: base + "checksums.txt",
	}
}

func opa(version string) tool {
	program := gitHubRelease("open-policy-agent/opa", "v"+version) + "opa_" + platform
	if platform != "darwin_amd64" {
		program += "_static"
	}
	return tool{name: "opa", version: version, programs: []string{"opa"}, archive: program, checksums: program + ".sha256"}
}

func golangciLint(version string) tool {
	stem := gitHubRelease("golangci/golangci-lint", "v"+version) + "golangci-lint-" + version + "-"
	return tool{
		name: "golangci-lint", version: version, programs: []string{"golangci-lint"},
		archive: stem + runtime.GOOS + "-" + runtime.GOARCH + ".tar.gz", checksums: stem + "checksums.txt",
	}
}

func ruff(version string) tool {
	cpu := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	system := map[string]string{"linux": "unknown-linux-musl", "darwin": "apple-darwin"}[runtime.GOOS]
	archive := gitHubRelease("astral-sh/ruff", version) + "ruff-" + cpu + "-" + system + ".tar.gz"
	return tool{name: "ruff", version: version, programs: []string{"ruff"}, archive: archive, checksums: archive + ".sha256"}
}

// files lists where the tool's executables lie in its directory. It is
// conda-forge's layout, which a maker's release is given too.
func (t tool) files() []string {
	if t.provider != "" {
		// There every provider is filed under hashicorp, whoever makes it.
		_, rest, _ := strings.Cut(t.mirrorPath(), "/")
		return []string{"plugins/" + terraformHost + "/hashicorp/" + rest}
	}
	var files []string
	for _, program := range t.programs {
		files = append(files, "bin/"+program)
	}
	return files
}

// mirrorPath is a provider's place below a host in an unpacked filesystem mirror.
func (t tool) mirrorPath() string {
	return fmt.Sprintf("%s/%s/%s/%s_v%[2]s", t.provider, t.version, platform, t.name)
}
