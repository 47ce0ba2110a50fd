# The targets that need the sample services. The top Makefile includes this file, so paths are
# relative to the top.

.PHONY: demo up races picture docker demo-kind delete-kind e2e test-etcd test-deploy test-alerts test-browser test-adopt soak bench remove-samples

demo: build ## Break the platform under load, then run the races on etcd
	@bin/tenure-demo --report bin/report.html

up: build kube ## Run the platform and its console until Ctrl-C
	@bin/tenure-demo up

races: build kube ## Run every race with and without the guards; RACE=name for one
	@bin/tenure-demo race --local --report bin/report.html $(RACE)

picture: ## Take the README's picture of the console again (needs Chromium)
	@$(MAKE) -s test-browser TESTFLAGS='-run EachControl'
	cp bin/screenshots/demo.png docs/start/console.png

docker:
	@docker info >/dev/null 2>&1 || { echo "kind needs Docker, which is not installed or not running."; exit 1; }

demo-kind: docker build ## Deploy the platform to a kind cluster of its own (needs Docker)
	@$(MAKE) -s images ARCHS=$(HOST_ARCH) >/dev/null
	@bin/tenure-demo kind up

delete-kind: docker build ## Delete that cluster
	@bin/tenure-demo kind down

e2e: docker build bin/tools/helm ## Run every race and the platform's tests on a new kind cluster (needs Docker)
	@$(MAKE) -s images ARCHS=$(HOST_ARCH) >/dev/null
	go test -tags kind -v -count=1 -timeout 40m $(call narrowed,./e2e/tests/kind) $(TESTFLAGS)

test-etcd: ## Test join, check and the services against ETCD=/path/to/etcd
	@test -x "$(ETCD)" || { echo "Name an etcd program, as in: make test-etcd ETCD=/usr/bin/etcd"; exit 1; }
	TENURE_ETCD="$(abspath $(ETCD))" $(TEST) -run TestStockEtcd $(call narrowed,./e2e/tests/services)

test-deploy: kube bin/tools/helm bin/tools/kustomize bin/tools/third-party ## Render the manifests and the chart, and try them on an API server
	go test -tags deploy $(TESTING) $(call narrowed,./e2e/tests/deploy)

test-alerts: kube bin/tools/third-party ## Test the alerts and the dashboard (needs prometheus and promtool)
	go test -tags deploy $(TESTING) $(call narrowed,./e2e/tests/alerts)

test-browser: kube ## Test the console in Chromium, and leave pictures in bin/screenshots
	go test -tags browser $(TESTING) $(call narrowed,./e2e/tests/browser)

test-adopt: $(GENERATORS) bin/tools/apidiff ## Test go get, release, dist and the template's commands from outside the checkout
	go test -tags adopt -count=1 -timeout 30m $(call narrowed,./e2e/tests/adopt) $(TESTFLAGS)

soak: build kube ## Check the guarantees under random faults; SOAKFLAGS=--help for options
	@bin/tenure-demo soak $(SOAKFLAGS)

bench: build kube ## Measure against the baselines; BENCHFLAGS=--help for options
	go build -o bin/ ./e2e/cmd/tenure-bench
	go test -run UseTheHeap -bench Allocate -benchmem ./services/tso
	@bin/tenure-bench $(BENCHFLAGS)

remove-samples: ## Delete the sample services, their demos and e2e from this copy
	@go run ./tools/cmd/remove-samples
	@$(MAKE) -s tidy

# What the manifests are checked against. The modules are only downloaded, never compiled.
# $(call downloaded,MODULE@VERSION) is the module's folder, in a recipe.
downloaded = $$(GOWORK=off go mod download $(1) && GOWORK=off go list -m -f '{{.Dir}}' $(1))
bin/tools/third-party: e2e/e2e.mk
	@set -e; rm -rf $@ $@.new; mkdir -p $@.new; \
	from=$(call downloaded,github.com/cert-manager/cert-manager@v1.21.3); \
	cp "$$from"/deploy/crds/cert-manager.io_certificates.yaml "$$from"/deploy/crds/cert-manager.io_issuers.yaml $@.new; \
	from=$(call downloaded,github.com/prometheus-operator/prometheus-operator@v0.94.2)/example/prometheus-operator-crd; \
	cp "$$from"/*_podmonitors.yaml "$$from"/*_prometheusrules.yaml $@.new; \
	from=$(call downloaded,k8s.io/kube-state-metrics/v2@v2.20.0); \
	cp "$$from"/docs/metrics/workload/cronjob-metrics.md $@.new; \
	mv $@.new $@
