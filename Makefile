TOOLS := $(CURDIR)/.tools
FETCH := go run ./tools/fetch .tools
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
BIN ?= bin
MIRROR ?= $(abspath $(BIN))/mirror
COPY := cp -f
SHA256 = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

.PHONY: bench bench-server bench-workers build terrace providers mirror dist test chaos race demo lint tools linters clean

# bin/terrace and the two providers.
build: terrace providers

terrace:
	go build $(BUILDFLAGS) -ldflags "$(STRIP) -X main.version=$(VERSION)" -o "$(BIN)/terrace" ./cmd/terrace

providers:
	go build $(BUILDFLAGS) -ldflags "$(STRIP)" -o "$(BIN)/" ./cmd/terraform-provider-shell ./cmd/terraform-provider-multiverse

# A filesystem mirror in which our providers stand in for the originals, at these versions.
SHELL_PROVIDER_VERSION ?= 1.7.10
MULTIVERSE_PROVIDER_VERSION ?= 0.0.1
mirror: providers
	@set -e; platform=$$(go env GOOS)_$$(go env GOARCH); \
	for host in registry.terraform.io registry.opentofu.org; do \
		for provider in scottwinkler/shell/$(SHELL_PROVIDER_VERSION) mobfox/multiverse/$(MULTIVERSE_PROVIDER_VERSION); do \
			program=terraform-provider-$$(echo $$provider | cut -d/ -f2); \
			dir="$(MIRROR)/$$host/$$provider/$$platform"; \
			mkdir -p "$$dir"; $(COPY) "$(BIN)/$$program" "$$dir/$${program}_v$${provider##*/}"; \
		done; \
	done; echo "the mirror is in $(MIRROR)"

# A release for this machine's system, since SQLite needs its C compiler. The mirror's files are hard links.
RELEASE = terrace_$(VERSION:v%=%)_$(shell go env GOOS)_$(shell go env GOARCH)
STAGE = dist/$(RELEASE)
dist:
	rm -rf $(STAGE)
	$(MAKE) terrace mirror BIN=$(STAGE)/bin BUILDFLAGS=-trimpath STRIP='-s -w' COPY='ln -f'
	mkdir $(STAGE)/completions
	$(STAGE)/bin/terrace completion bash > $(STAGE)/completions/terrace.bash
	$(STAGE)/bin/terrace completion zsh > $(STAGE)/completions/_terrace
	$(STAGE)/bin/terrace completion fish > $(STAGE)/completions/terrace.fish
	git archive HEAD README.md CHANGELOG.md CONTRIBUTING.md docs examples | tar -xf - -C $(STAGE)
	cd $(STAGE) && $(SHA256) bin/terra* > SHA256SUMS
	cd dist && tar -czf $(RELEASE).tar.gz $(RELEASE) && $(SHA256) $(RELEASE).tar.gz > $(RELEASE).tar.gz.sha256
	rm -rf $(STAGE)

# Every test, on real Terraform, OpenTofu and providers. Many of them wait, so more run at once than a small machine has cores.
test: tools
	go test -timeout 60m -parallel 4 ./...

# Signals and kills at random moments; see docs/reliability.md.
chaos: tools
	go test ./e2e -count=1 -timeout 3h -v -run TestChaos -chaos.rounds 200 -chaos.cuts 50 -chaos.seed $(or $(SEED),1)

# Every test, with the race detector in the binary too.
race: tools
	go test -race -timeout 2h ./...

# The figures of docs/speed.md; BENCH=-h lists the flags. Its tools are large, and lie apart from the tests'.
bench: terrace
	@go run ./tools/fetch .tools/bench terraform terragrunt \
		terraform-provider-random terraform-provider-local terraform-provider-time terraform-provider-aws
	go run ./bench $(BENCH)

# The figures of docs/server.md.
bench-server: terrace
	go run ./bench/load $(BENCH)

# The figures of docs/operations.md.
bench-workers: terrace tools
	go run ./bench/workers $(BENCH)

# Three modules that need no cloud account and no provider.
demo: terrace
	@$(FETCH) terraform
	PATH="$(TOOLS)/bin:$$PATH" TERRACE_HOME=.tools/demo-home \
		bin/terrace apply examples/three-modules/blueprint.yaml --auto-approve

# golangci-lint's cache holds absolute paths, so one shared with another checkout gives false findings.
lint: linters
	@unformatted=$$(gofmt -l $$(go list -f '{{.Dir}}' ./...)) && test -z "$$unformatted" || \
		{ echo "run gofmt -w on: $$unformatted"; exit 1; }
	go vet ./...
	GOOS=darwin GOARCH=arm64 CGO_ENABLED=0 go vet ./...
	GOLANGCI_LINT_CACHE="$(TOOLS)/lint-cache" .tools/bin/golangci-lint run ./...
	.tools/bin/ruff check
	.tools/bin/ruff format --check
	.tools/bin/mypy

# Versions are pinned in tools/fetch/catalog.go.
tools:
	@$(FETCH) terraform terraform-0.13 opentofu tflint opa postgresql terraform-provider-postgresql \
		terraform-provider-random terraform-provider-local terraform-provider-time terraform-provider-restapi

linters:
	@$(FETCH) golangci-lint ruff mypy

clean:
	rm -rf bin dist .tools
