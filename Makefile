TOOLS := $(CURDIR)/.tools
FETCH := go run ./tools/fetch .tools
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

.PHONY: build test demo lint tools linters clean

# bin/terrace
build:
	go build -ldflags "-X main.version=$(VERSION)" -o bin/terrace ./cmd/terrace

# Every test, on real Terraform, OpenTofu and providers.
test: tools
	go test -timeout 60m ./...

# Three modules that need no cloud account and no provider.
demo: build
	@$(FETCH) terraform
	PATH="$(TOOLS)/bin:$$PATH" TERRACE_HOME=.tools/demo-home \
		bin/terrace apply examples/three-modules/blueprint.yaml --auto-approve

lint: linters
	@unformatted=$$(gofmt -l $$(go list -f '{{.Dir}}' ./...)) && test -z "$$unformatted" || \
		{ echo "run gofmt -w on: $$unformatted"; exit 1; }
	go vet ./...
	.tools/bin/golangci-lint run ./...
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
