# Written for GNU Make 3.81 and BSD tools, so that it also runs on macOS.

LIBRARIES := libs/api libs/candidate libs/claim libs/ownership libs/sqlfence libs/telemetry
MODULES   := $(LIBRARIES) $(wildcard services operators tools e2e)
PACKAGES  := $(MODULES:%=./%/...)
PINNED    := $(patsubst %/go.mod,%,$(wildcard tools/pinned/*/go.mod))
PROGRAMS  := $(wildcard ./services/cmd/* ./operators/cmd/* ./tools/cmd/tenure ./e2e/cmd/tenure-demo)
PROTO     := libs/api services
TOOLS     := $(CURDIR)/bin/tools
BUF       := PATH="$(TOOLS):$$PATH" buf
GENERATORS := bin/tools/buf bin/tools/protoc-gen-go bin/tools/controller-gen bin/tools/kustomize

# Everything is built with the same settings as the images, so that all targets share one build cache.
# "make vet" vets the code once, so "go test" need not vet it and its dependencies for each target.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath -vet=off,$(shell go env GOFLAGS)) -trimpath -vet=off

HOST_ARCH := $(shell go env GOHOSTARCH)
ARCHS     := amd64 arm64
SYSTEMS   := linux darwin
VERSION   ?= v0.0.0-dev
STAMP     := -ldflags '-s -w -X github.com/tenure/tenure/libs/telemetry.version=$(VERSION)'
FUZZTIME  := 15s
# The last release. Its Go and protobuf APIs must keep working.
BASELINE  := 8eab2ca5dda4
CHART     := deploy/charts/tenure-controllers

# Tests and the Kubernetes races need a real API server, and its etcd.
ifndef KUBEBUILDER_ASSETS
export KUBEBUILDER_ASSETS := $(TOOLS)
API_SERVER := bin/tools/kube-apiserver bin/tools/etcd
endif
# The packages whose tests start an API server.
ON_KUBE := %/libs/candidate %/libs/ownership %/e2e/tests/election %/e2e/tests/fence %/e2e/tests/operator %/e2e/tests/tutorials
# Each simulation runs on one goroutine, so the race detector would only make it ten times slower.
SIMULATIONS := %/e2e/samples/simulator
# So does each search of a model. These packages have other tests too, so their models have the build tag !race.
# So has the test of an overloaded etcd.
MODELS := %/libs/claim/election %/libs/claim/internal/fleet %/libs/claim/membership

# $(call selected,PATTERNS) lists the packages that match PATTERNS and, if it is set, PKG.
# $(call narrowed,PATTERNS) is the same, but stops Make if there are none.
list     = $(shell go list $(1))
selected = $(if $(PKG),$(filter $(call list,$(addprefix ./,$(PKG:./%=%))),$(call list,$(1))),$(call list,$(1)))
required = $(or $(strip $(1)),$(error PKG=$(PKG) matches no package that "make $@" tests))
narrowed = $(call required,$(call selected,$(1)))
without_kube = $(filter-out $(ON_KUBE),$(call narrowed,$(PACKAGES)))
with_kube    = $(filter $(ON_KUBE),$(call narrowed,$(PACKAGES)))
simulations  = $(filter $(SIMULATIONS),$(without_kube))
models       = $(filter $(MODELS),$(without_kube))
others       = $(filter-out $(SIMULATIONS),$(without_kube))

# $(call controller-gen,DIR) writes what is generated from Go types under DIR.
controller-gen = \
	for api in operators/api/v1alpha1 libs/candidate/v1alpha1; do $(TOOLS)/controller-gen paths=./$$api object output:object:dir=$(1)/$$api; done; \
	$(TOOLS)/controller-gen paths=./operators/api/v1alpha1 crd:generateEmbeddedObjectMeta=true output:dir=$(1)/deploy/crds; \
	go run ./operators/api/internal/trimcrd $(1)/deploy/crds/*_disaggregatedsets.yaml; \
	for dir in deploy/crds libs/candidate/testdata; do $(TOOLS)/controller-gen paths=./libs/candidate/v1alpha1 crd output:dir=$(1)/$$dir; done; \
	$(TOOLS)/controller-gen paths=./operators/disaggregated rbac:roleName=ownership-operator output:dir=$(1)/deploy/ownership-operator; \
	$(TOOLS)/controller-gen paths=./operators/election rbac:roleName=election-controller output:dir=$(1)/deploy/election-controller

# Tests mostly wait for etcd, so several run at once even on few cores.
# -count=1, because the cache cannot see the programs that some of them build.
TESTING := -count=1 -parallel 4 -timeout 20m $(TESTFLAGS)
TEST    := CGO_ENABLED=1 go test -race $(TESTING)

.PHONY: help build kube images install dist release rename add-service \
	test test-fast test-oldest test-auth test-postgres fuzz explore unguard lint generate tidy verify \
	vet verify-macos verify-generated verify-modules verify-compat clean

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
	@echo "PKG narrows any test target, as in: make test PKG=./libs/claim/... TESTFLAGS='-run Release'"

build: ## Build the programs into bin/
	@test -x bin/tso || echo "The first build takes a few minutes."
	go build -o bin/ $(PROGRAMS)

kube: $(API_SERVER) bin/tools/lws-crds ## Build the API server for tests and races

images: ## Build images into bin/images; ARCHS=amd64 for one; IMAGEFLAGS=--help for how to push
	@set -e; for arch in $(ARCHS); do \
		echo "Building the programs for linux/$$arch (minutes, the first time)." >&2; \
		GOOS=linux GOARCH=$$arch go build $(STAMP) -o bin/linux-$$arch/ $(PROGRAMS); \
		GOOS=linux GOARCH=$$arch GOWORK=off go -C tools/pinned/lws build -ldflags '-s -w' -o "$(CURDIR)/bin/linux-$$arch/lws-controller" tool; \
	done
	@go run ./tools/cmd/images $(IMAGEFLAGS) $(ARCHS:%=bin/linux-%)

install: ## Install the programs, as go install does
	go install $(PROGRAMS)

dist: ## Build archives for Linux and macOS into bin/dist; VERSION names them
	@set -e; rm -rf bin/dist; for os in $(SYSTEMS); do for arch in $(ARCHS); do \
		name=tenure-$(VERSION)-$$os-$$arch; echo "Building $$name.tar.gz."; \
		GOOS=$$os GOARCH=$$arch go build $(STAMP) -o bin/dist/$$name/ $(PROGRAMS); \
		COPYFILE_DISABLE=1 tar -C bin/dist -czf bin/dist/$$name.tar.gz $$name; rm -r bin/dist/$$name; \
	done; done; \
	cd bin/dist; shasum -a 256 *.tar.gz >checksums.txt

release: ## Tag every module as VERSION=v0.1.0; pushes nothing
	@go run ./tools/cmd/release

rename: $(GENERATORS) ## Make this copy your own: MODULE=github.com/acme/plane GROUP=plane.acme.io
	@go run ./tools/cmd/rename
	@$(MAKE) -s generate tidy

add-service: $(GENERATORS) ## Add an elected gRPC service, with its test and manifests: NAME=billing
	@go run ./tools/cmd/add-service
	@cd services && $(BUF) generate

# The tests with an API server run last: a busy one would starve the tests that have short terms.
test: ## Run every test, with the race detector (needs a C compiler)
	@$(if $(simulations),go test $(TESTING) $(simulations))
	@$(if $(models),go test -run '^Test(ModelOf|Overloaded)' $(TESTING) $(models))
	@$(if $(others),$(TEST) $(others))
	@$(if $(with_kube),$(MAKE) -s kube)
	@$(if $(with_kube),$(TEST) $(with_kube))

test-fast: ## Run the tests that need no API server, except e2e/tests/services, in about a minute
	@go test -p 8 -parallel 8 -count=1 -skip ^TestModelOf $(TESTFLAGS) $(call required,$(filter-out %/e2e/tests/services,$(without_kube)))

test-oldest: $(API_SERVER) ## Test each library alone, on the oldest dependencies it supports
	@set -e; for m in $(LIBRARIES); do \
		packages=$$(printf '%s\n' $(call narrowed,$(LIBRARIES:%=./%/...)) | grep -E "/$$m(/|$$)") || continue; \
		echo "== $$m"; GOWORK=off go -C $$m test $(TESTING) $$packages; \
	done

test-auth: ## Test claims, elections and the services with etcd's authentication on
	@CLAIMTEST_TOKEN_TTL=2s go test $(TESTING) $(call narrowed,./libs/claim ./libs/claim/election ./libs/claim/holders ./libs/claim/registry ./libs/claim/shard ./services/...)

# The tests start their own servers. If PostgreSQL is not installed, they fail and say how to install it.
test-postgres: list = $(shell go list -tags postgres $(1))
test-postgres: ## Test the SQL fence on a real PostgreSQL (needs its programs, and a C compiler)
	@$(TEST) -tags postgres $(call narrowed,./libs/sqlfence/... $(patsubst %,./%/...,$(wildcard e2e/tests/postgres)))

fuzz: $(API_SERVER) ## Fuzz each parser for FUZZTIME
	@set -e; for dir in $(call list,-f '{{.Dir}}' $(call narrowed,$(PACKAGES))); do \
		for name in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\).*/\1/p' "$$dir"/*.go); do \
			echo "== $$name"; go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 50x "$$dir"; \
		done; \
	done

explore: ## Search the models of the election, the shards and the joiner at their larger bounds
	@EXPLORE=large go test -v -p 1 -run ^TestModelOf $(TESTING) $(call required,$(models))

unguard: kube ## Check that a test fails when each guard is removed; GUARD=word for some
	@go run ./tools/cmd/unguard "$(GUARD)"

lint: bin/tools/golangci-lint bin/tools/actionlint ## Lint all code, tests and workflows
	$(TOOLS)/golangci-lint run $(PACKAGES)
	$(TOOLS)/actionlint .github/workflows/*.yml

generate: $(GENERATORS) ## Regenerate the protobuf code, deep copies and generated manifests
	@set -e; for m in $(PROTO); do (cd $$m && $(BUF) generate); done
	@set -e; $(call controller-gen,.)
	@deploy/generate.sh .

tidy: ## Tidy every go.mod
	@set -e; for m in $(MODULES) $(PINNED); do GOWORK=off go -C $$m mod tidy; done

verify: lint vet verify-macos verify-generated verify-modules verify-compat ## Lint, vet, and check generated files, modules and APIs

vet:
	go vet -tags kind,adopt,postgres,deploy,browser $(PACKAGES)

verify-macos: bin/tools/sourcevet
	GOOS=darwin GOARCH=arm64 GOFLAGS="$$GOFLAGS -tags=kind,adopt,postgres,deploy,browser" $(TOOLS)/sourcevet $(PACKAGES)

verify-generated: $(GENERATORS)
	cd libs/api && $(BUF) lint
	@set -e; fresh=$$(mktemp -d); trap 'rm -rf "$$fresh"' EXIT; \
	for m in $(PROTO); do (cd $$m && $(BUF) generate -o "$$fresh/$$m"); done; \
	$(call controller-gen,$$fresh); \
	deploy/generate.sh "$$fresh"; \
	for f in $$( (find $(PROTO) -name '*.pb.go'; find deploy/crds -name '*_*.yaml'; find $(CHART)/generated -type f; cd "$$fresh" && find * -type f) | sort -u); do \
		cmp -s $$f "$$fresh/$$f" || { echo "$$f is out of date: run make generate"; exit 1; }; \
	done

verify-modules:
	@set -e; export GOWORK=off; \
	for m in $(MODULES) $(PINNED); do go -C $$m mod tidy -diff || { echo "$$m is not tidy: run make tidy"; exit 1; }; done; \
	for m in $(MODULES); do echo "go build $$m, alone"; go -C $$m build ./...; done
	@! grep -nE '^replace|github.com/tenure/tenure/.* v[0-9]' $(LIBRARIES:%=%/go.mod) || { echo "a library must stand alone"; exit 1; }
	@set -e; linked=$$(GOWORK=off go -C libs/claim list -deps . ./registry ./election ./membership ./revision ./holders ./holdtest ./shard); \
	! echo "$$linked" | grep -E '^(go.etcd.io/etcd/server|k8s.io|sigs.k8s.io)/' || { echo "libs/claim must not link these"; exit 1; }
	@set -e; linked=$$(GOWORK=off go -C libs/sqlfence list -deps . ./pgtest); \
	! echo "$$linked" | grep '^github.com/jackc/' || { echo "only pgxfence may link pgx"; exit 1; }

# A copy of the template has its own Git history, which lacks the BASELINE commit. That fails only
# if BASELINE was given on the command line.
verify-compat: bin/tools/apidiff bin/tools/buf
	@set -e; if ! git cat-file -e "$(BASELINE)^{commit}" 2>/dev/null; then \
		echo "The baseline '$(BASELINE)' is not in this repository, so no API was compared. Name one as BASELINE."; \
		test "$(origin BASELINE)" = file; exit; \
	fi; \
	export GOWORK=off; old=$$(mktemp -d); trap 'rm -rf "$$old"' EXIT; git archive "$(BASELINE)" libs | tar -xf - -C "$$old"; \
	$(BUF) breaking libs/api --against "$$old/libs/api"; \
	for m in $(LIBRARIES); do test -d "$$old/$$m" || continue; path=$$(go -C $$m list -m); \
		(cd "$$old/$$m" && $(TOOLS)/apidiff -m -w "$$old/api" $$path); \
		(cd $$m && $(TOOLS)/apidiff -m -incompatible "$$old/api" $$path) >>"$$old/broken" 2>"$$old/log" || { cat "$$old/log"; exit 1; }; \
	done; \
	! grep . "$$old/broken" || { echo "These changes break programs that were written against $(BASELINE)."; exit 1; }

clean: ## Remove what was built
	rm -rf bin

include e2e/e2e.mk

# Each third-party program is built from a module of its own, outside go.work.
bin/tools/%: tools/pinned/%/go.mod tools/pinned/%/go.sum
	@echo "Building $* (once; it can take a few minutes)."
	GOWORK=off go -C tools/pinned/$* build -o "$(TOOLS)/" tool
	@touch $@

bin/tools/kube-apiserver: tools/pinned/kube-apiserver/go.mod tools/pinned/kube-apiserver/go.sum
	@echo "Building kube-apiserver (once; several minutes on two cores). KUBEBUILDER_ASSETS can name one instead."
	@set -e; export GOWORK=off; cd tools/pinned/kube-apiserver; \
	go build -ldflags "-X k8s.io/component-base/version.gitVersion=$$(go list -m -f '{{.Version}}' k8s.io/kubernetes)" -o "$(TOOLS)/" tool
	@touch $@

bin/tools/etcd: tools/go.mod
	go build -o $@ go.etcd.io/etcd/server/v3
	@touch $@

# LeaderWorkerSet's CRDs as its module has them, with no conversion webhook, for a test's API server.
bin/tools/lws-crds: operators/go.mod
	@set -e; go mod download sigs.k8s.io/lws; rm -rf $@; mkdir -p $@; \
	cp "$$(go list -m -f '{{.Dir}}' sigs.k8s.io/lws)"/config/crd/bases/*.yaml $@
