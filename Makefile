# `make help` lists the targets. docs/deploy.md explains the ones that reach a robot.

GOLANGCI_LINT := .tools/golangci-lint-v2.15.0/golangci-lint
NFPM := .tools/nfpm-v2.48.0/nfpm

# Tools run on this machine, whatever GOARCH asks of the product.
NATIVE_GO := env -u GOOS -u GOARCH -u GOARM go
SHELL_SCRIPTS = $(shell grep -lE '^\#!.*(/| )(ba)?sh$$' .ci/run scripts/* packaging/*)

export CGO_ENABLED := 0

.PHONY: build install demo test test-arm lint e2e e2e-arm bench soak cross package deploy uninstall logs help

build: ## Build bin/robotnode
	go build $(GO_BUILD_FLAGS) -o bin/robotnode ./cmd/robotnode

install: ## Install robotnode for this user, in Go's bin folder
	go install $(GO_BUILD_FLAGS) ./cmd/robotnode

build install: GO_BUILD_FLAGS = -trimpath -ldflags "-X github.com/robotnode/robotnode/daemon.Version=$$(scripts/version.sh)"

demo: ## Watch a mock arm do the main job
	go run ./examples/demo

test: ## Run the unit tests; RACE=1 adds the race detector
	$(if $(filter 1,$(RACE)),CGO_ENABLED=1 go test -race,go test) ./...

test-arm: ## Run the unit tests as arm64 and armv6 code (needs qemu-user-static)
	GOARCH=arm64 go test -short -exec qemu-aarch64-static ./...
	GOARCH=arm GOARM=6 go test -short -exec 'qemu-arm-static -cpu arm1176' ./...

lint: $(GOLANGCI_LINT) ## Lint the Go, shell and browser code (needs shellcheck and npm)
	$(GOLANGCI_LINT) run ./...
	cd e2e && ../$(GOLANGCI_LINT) run --build-tags armguest ./...
	shellcheck $(SHELL_SCRIPTS)
	$(if $(wildcard package.json),npm ci && npm run lint && npm run typecheck)

e2e: ## Test against real OpenClaw gateways (needs Node.js 24)
	cd e2e && go test -count=1 -p 1 -timeout 45m ./...

e2e-arm: ## Deploy to an emulated arm64 robot, and test the service there (needs QEMU)
	cd e2e && go test -count=1 -v -timeout 60m -tags armguest ./arm

bench: ## Measure the figures in docs/performance.md
	scripts/bench.sh

soak: ## Stress the real binary on a mock arm; DURATION=30m for longer, SEED=N to repeat
	cd e2e/soak && go test -count=1 -v -timeout 0 -run Soak -duration $(or $(DURATION),2m) -seed $(or $(SEED),0)

cross: ## Build every Linux binary, with checksums, in dist/
	scripts/cross-build.sh

package: $(NFPM) ## Build the .deb files in dist/; TARGETS=arm64 builds one
	NFPM=$(NFPM) scripts/package.sh $(TARGETS)

deploy: ## Install or upgrade the service: GOARCH=arm64 make deploy HOST=pi@robot.local
	@scripts/deploy.sh install $(HOST)

uninstall: ## Remove the service from HOST; PURGE=1 deletes its settings and state too
	@scripts/deploy.sh $(if $(filter 1,$(PURGE)),purge,uninstall) $(HOST)

logs: ## Follow the service's log on HOST
	@scripts/deploy.sh logs $(HOST)

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-10s %s\n", $$1, $$2 }' Makefile

.tools/golangci-lint-%/golangci-lint:
	GOBIN="$(CURDIR)/$(@D)" $(NATIVE_GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*

.tools/nfpm-%/nfpm:
	GOBIN="$(CURDIR)/$(@D)" $(NATIVE_GO) install github.com/goreleaser/nfpm/v2/cmd/nfpm@$*
