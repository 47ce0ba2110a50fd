# Written for GNU Make 3.81 and BSD tools, so that it also runs on macOS.

LIBRARIES := libs/api libs/claim libs/telemetry
MODULES   := $(LIBRARIES) services tools e2e
PACKAGES  := $(MODULES:%=./%/...)
PINNED    := $(patsubst %/go.mod,%,$(wildcard tools/pinned/*/go.mod))
PROTO     := libs/api services
TOOLS     := $(CURDIR)/bin/tools
BUF       := PATH="$(TOOLS):$$PATH" buf

# Tests mostly wait for etcd, so several run at once even on few cores.
# -count=1, because the cache cannot see the programs that some of them build.
TEST := go test -race -count=1 -parallel 4 -timeout 20m $(TESTFLAGS)

.PHONY: help build demo up races test test-oldest test-etcd soak bench lint generate tidy verify \
	verify-vet verify-generated verify-modules clean

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' Makefile

build: ## Build the programs into bin/
	@test -x bin/tso || echo "The first build takes a few minutes."
	go build -o bin/ ./services/cmd/... ./tools/cmd/tenure ./e2e/cmd/tenure-demo

demo: build ## Break the platform under load, then run the races
	@bin/tenure-demo

up: build ## Run the platform until Ctrl-C
	@bin/tenure-demo up

races: build ## Run every race with and without the guards; RACE=name for one
	@bin/tenure-demo race $(RACE)

test: ## Run every test, with the race detector (needs a C compiler)
	$(TEST) $(PACKAGES)

test-oldest: ## Test each library alone, on the oldest dependencies it supports
	@set -e; for m in $(LIBRARIES); do echo "== $$m"; (cd $$m && GOWORK=off $(TEST) ./...); done

test-etcd: ## Test join, check and the services against ETCD=/path/to/etcd
	@test -x "$(ETCD)" || { echo "Name an etcd program, as in: make test-etcd ETCD=/usr/bin/etcd"; exit 1; }
	TENURE_ETCD="$(abspath $(ETCD))" $(TEST) -run TestStockEtcd ./e2e/local

soak: build ## Grow 30 clusters while killing joiners; SOAKFLAGS=--help for options
	@bin/tenure-demo soak $(SOAKFLAGS)

bench: build ## Measure against the baselines; BENCHFLAGS=--help for options
	go build -o bin/ ./e2e/cmd/tenure-bench
	go test -run UseTheHeap -bench Allocate -benchmem ./services/tso
	@bin/tenure-bench $(BENCHFLAGS)

lint: bin/tools/golangci-lint ## Run golangci-lint on all code and tests
	$(TOOLS)/golangci-lint run $(PACKAGES)

generate: bin/tools/buf bin/tools/protoc-gen-go ## Regenerate the protobuf code
	@set -e; for m in $(PROTO); do (cd $$m && $(BUF) generate); done

tidy: ## Tidy every go.mod
	@set -e; for m in $(MODULES) $(PINNED); do GOWORK=off go -C $$m mod tidy; done

verify: lint verify-vet verify-generated verify-modules ## Lint, vet, and check generated files and modules

verify-vet:
	go vet $(PACKAGES)
	GOOS=darwin GOARCH=arm64 go vet $(PACKAGES)

verify-generated: bin/tools/buf bin/tools/protoc-gen-go
	cd libs/api && $(BUF) lint
	@set -e; fresh=$$(mktemp -d); trap 'rm -rf "$$fresh"' EXIT; \
	for m in $(PROTO); do (cd $$m && $(BUF) generate -o "$$fresh/$$m"); done; \
	for f in $$( (find $(PROTO) -name '*.pb.go'; cd "$$fresh" && find $(PROTO) -type f) | sort -u); do \
		cmp -s $$f "$$fresh/$$f" || { echo "$$f is out of date: run make generate"; exit 1; }; \
	done

verify-modules:
	@set -e; export GOWORK=off; \
	for m in $(MODULES) $(PINNED); do go -C $$m mod tidy -diff || { echo "$$m is not tidy: run make tidy"; exit 1; }; done; \
	for m in $(MODULES); do echo "go build $$m, alone"; go -C $$m build ./...; done
	@! grep -nE '^replace|/tenure/.* v[0-9]' $(LIBRARIES:%=%/go.mod) || { echo "a library must stand alone"; exit 1; }
	@set -e; linked=$$(GOWORK=off go -C libs/claim list -deps . ./registry ./election ./membership ./revision); \
	! echo "$$linked" | grep -E '^(go.etcd.io/etcd/server|k8s.io|sigs.k8s.io)/' || { echo "libs/claim must not link these"; exit 1; }

clean: ## Remove bin/
	rm -rf bin

# Each third-party program is built from a module of its own, outside go.work.
bin/tools/%: tools/pinned/%/go.mod tools/pinned/%/go.sum
	@echo "Building $* (once; it can take a few minutes)."
	GOWORK=off go -C tools/pinned/$* build -o "$(TOOLS)/" tool
	@touch $@
