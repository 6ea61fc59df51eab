# `make` lists the targets. Each one fetches and builds what it needs.
.DEFAULT_GOAL := help
.DELETE_ON_ERROR:

KUBERNETES_VERSION    := 1.34.3
PREVIOUS_VERSION      := 1.33.4
CNI_PLUGINS_VERSION   := 1.3.0
GOLANGCI_LINT_VERSION := 2.12.2
HELM_VERSION          := 4.2.0
HELM3_VERSION         := 3.19.0
TILT_VERSION          := 0.36.3
NFPM_VERSION          := 2.45.2
CA_BUNDLE_VERSION     := 2026.10.18

# The latest release, which `make compat` and the upgrade spec hold this checkout to.
RELEASED_COMMIT := 572344fe0333ae7e458284b81f96d3b36d6f937c
# The first release. The upgrade spec checks that what it stored still opens.
EARLIEST_COMMIT := 6c051d6042d3ebaa0ba5b496f6d1093637531ea4

# What `make release` builds, and where its charts and manifests look for the images.
VERSION     ?= $(shell sed -n 's/^appVersion: //p' charts/fromzero/Chart.yaml)
REGISTRY    ?= localhost
PLATFORMS   ?= linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64
BUILD_FLAGS ?= -trimpath

# Each spec of these joins a host through Cluster API, at some ten seconds of CPU. The longest start first.
SLOW_SUITES  := power hosts claims isolation year plugin installer nodepool sharing health
E2E_PACKAGES := ./tests/lab/selftest ./tests/e2e/...
LONG_PACKAGES := ./tests/e2e/vm ./tests/e2e/cluster ./tests/e2e/manual

# The size of `make soak`.
CYCLES    ?= 10000
POOL_SIZE ?= 60

# The size of `make simulate`, and how often each of its hosts fails in 1,000 days.
HOST_DAYS ?= 10000
FAILURES  ?= 6

# The markers in these make the manager's role under --admission-only.
ADMISSION_PACKAGES := ./cmd/manager,./webhooks,./internal/kube/optional,./internal/pools,./reconcilers/nodegroup,./reconcilers/maxsize,./reconcilers/byomachinetemplate,./reconcilers/nutanixmachinetemplate
CHART_GENERATED    := charts/fromzero/generated

export CGO_ENABLED := 0

# The race detector needs cgo, and so a C compiler. Left to itself, it holds up each exit for a second.
# Vet is part of lint. With -o, Go links a test again only when it has changed; the folders of the tests
# that share one -o need different names.
RACE_TEST := CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 GOGC=300 go test -race -vet=off -count=1 -timeout 30m
E2E_TEST   = go test -count=1 -timeout $(if $(filter e2e,$@),60m,3h) -tags e2e -v -exec 'env NO_PROXY=* unshare --net'
# A simulation has one goroutine, and so no races. Its agents sync each file that they write, which is free in memory.
SIM_ENV   := env GOGC=800 $(if $(wildcard /dev/shm),TMPDIR=/dev/shm)
SIMULATE  := go test -count=1 -timeout 0 -exec '$(SIM_ENV)' ./tests/simulation
TESTED    := go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}'

ARCH     = $(shell go env GOARCH)
IS_ROOT := $(filter Linux/0,$(shell uname)/$(shell id -u))

# The folder that Go's os.UserCacheDir names, where tests/lab looks too.
CACHE := $(if $(filter Darwin,$(shell uname)),$(HOME)/Library/Caches,$(or $(XDG_CACHE_HOME),$(HOME)/.cache))/fromzero
TOOLS := $(CACHE)/tools

# To use a tool that you already have, set its variable to its path.
CA_BUNDLE               ?= $(TOOLS)/ca-bundle
CERT_MANAGER            ?= $(TOOLS)/cert-manager
CLUSTERCTL              ?= $(TOOLS)/clusterctl
CLUSTER_API             ?= $(TOOLS)/cluster-api
CNI_PLUGINS             ?= $(TOOLS)/cni-plugins
CONTROLLER_GEN          ?= $(TOOLS)/controller-gen
EARLIEST                ?= $(TOOLS)/earliest
ETCD                    ?= $(TOOLS)/etcd
GOLANGCI_LINT           ?= $(TOOLS)/golangci-lint
HELM                    ?= $(TOOLS)/helm
HELM3                   ?= $(TOOLS)/helm3
HOST_ROOTFS             ?= $(TOOLS)/rootfs
KUBEADM                 ?= $(TOOLS)/kubeadm
KUBEADM_BOOTSTRAP       ?= $(TOOLS)/kubeadm-bootstrap
KUBEADM_CONTROL_PLANE   ?= $(TOOLS)/kubeadm-control-plane
KUBECTL                 ?= $(TOOLS)/kubectl
KUBELET                 ?= $(TOOLS)/kubelet
KUBE_APISERVER          ?= $(TOOLS)/kube-apiserver
KUBE_CONTROLLER_MANAGER ?= $(TOOLS)/kube-controller-manager
KUBE_PROXY              ?= $(TOOLS)/kube-proxy
KUBE_SCHEDULER          ?= $(TOOLS)/kube-scheduler
NFPM                    ?= $(TOOLS)/nfpm
PREVIOUS_KUBERNETES     ?= $(TOOLS)/previous-kubernetes
RELEASED                ?= $(TOOLS)/released
TILT                    ?= $(TOOLS)/tilt
VM_ROOTFS               ?= $(TOOLS)/vm-rootfs

.PHONY: help demo build generate lint compat released earliest test test-slow test-long e2e e2e-long e2e-vm long soak simulate replay bench release push tilt tilt-lab lab-up lab-backup lab-restore lab-down lab-tools host-tools vm-tools upgrade-tools install-tools root FORCE

help:
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# Not `go run`, so that signals go straight to the demo.
demo: lab-tools build bin/tests/demo ## Watch a group scale from zero and back, on simulated hosts
	@bin/tests/demo

# The agent has the tag that a release gives it; hack/release/programs.go says why.
build: ## Build every program into bin/
	go build -o bin/ ./cmd/manager ./cmd/kubectl-fromzero ./cmd/vcloud-provider
	go build -o bin/ -tags grpcnotrace ./cmd/byoh-hostagent

generate: $(CONTROLLER_GEN) $(KUBECTL) ## Regenerate code, manifests, their copies in the chart, and the API reference
	$(CONTROLLER_GEN) object crd paths=./apis/... output:crd:dir=config/crd/bases
	go run ./hack/crdpatterns config/crd/bases/*.yaml
	$(CONTROLLER_GEN) rbac:roleName=manager-role paths='{./reconcilers/...,./webhooks/...,./cmd/manager/...,./internal/...}' output:rbac:dir=config/rbac
	$(CONTROLLER_GEN) webhook paths=./webhooks/... output:webhook:dir=config/webhook
	rm -rf $(CHART_GENERATED) && mkdir -p $(CHART_GENERATED)/examples
	$(KUBECTL) kustomize config/chart --output $(CHART_GENERATED)
	$(CONTROLLER_GEN) rbac:roleName=manager-role paths='{$(ADMISSION_PACKAGES)}' output:rbac:dir=$(CHART_GENERATED)/admission-only
	cp examples/autoscaler-rbac.yaml $(CHART_GENERATED)/examples
	go run ./hack/apidocs config/crd/bases/*.yaml >docs/api.md
	go generate ./internal/...

# golangci-lint caches its findings by content, with their absolute paths, and reads //nolint from those paths.
# With one cache for all checkouts, it would judge this one by the files of another.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint: $(CONTROLLER_GEN) $(GOLANGCI_LINT) compat ## Run the static checks; fail on stale generated files
	go mod tidy -diff
	hack/verify-generated.sh
	go vet -tags e2e ./...
	$(GOLANGCI_LINT) run

compat: build released ## Fail if a CRD field, flag, chart value or metric of the latest release has gone
	go run ./hack/compat $(realpath $(RELEASED)) .

released: $(RELEASED) ## Build the latest release's programs, from git's history
	@$(MAKE) --silent --no-print-directory -C $(RELEASED) build

earliest: $(EARLIEST) ## Build the first release's manager and agent
	go -C $(EARLIEST) build -o bin/ ./cmd/manager ./cmd/byoh-hostagent

# The suites on a lab often wait, so three run at once. Many more, on two cores, miss their deadlines.
test test-slow: export FROMZERO_MANAGER         ?= bin/race/manager
test test-slow: export FROMZERO_VCLOUD_PROVIDER ?= bin/race/vcloud-provider
test: lab-tools $(HELM) build bin/race ## Run the unit tests, the quick integration suites, a short soak and a short simulation
	$(RACE_TEST) -o bin/race/unit/ $$($(TESTED) ./... | grep -v /tests/) $(TESTFLAGS)
	$(RACE_TEST) -o bin/race/lab/ -p 3 ./tests/soak $$($(TESTED) ./tests/... | grep -v $(addprefix -e /tests/integration/,$(SLOW_SUITES)) -e /tests/soak -e /tests/simulation) $(TESTFLAGS)
	$(SIMULATE) $(TESTFLAGS)

test-slow: lab-tools $(CLUSTERCTL) build bin/race ## Run the other integration suites, under the race detector
	$(RACE_TEST) -o bin/race/lab/ -p 3 $(addprefix ./tests/integration/,$(SLOW_SUITES)) $(TESTFLAGS)

test-long: ## Run test and test-slow, with the specs that are too long for CI
	FROMZERO_LONG=true $(MAKE) test test-slow

bin/race: FORCE
	CGO_ENABLED=1 go build -race -o $@/ ./cmd/manager ./cmd/vcloud-provider

# Each test binary, and so its lab and hosts, gets a network namespace with no route out.
# The release that they install is for this machine alone, from the packages that build has compiled.
# The suites of e2e mostly wait, so two run at once.
e2e e2e-long e2e-vm: PLATFORMS = linux/$(ARCH)
e2e e2e-long e2e-vm: BUILD_FLAGS =
e2e: root lab-tools host-tools install-tools build released release ## Run the end-to-end tests on real hosts (Linux, as root)
	$(E2E_TEST) -p 2 $(E2E_PACKAGES) $(TESTFLAGS)

e2e-long: root lab-tools host-tools vm-tools upgrade-tools install-tools build released earliest release ## Run e2e, with the specs that are too long for CI (as root)
	FROMZERO_LONG=true $(E2E_TEST) -p 1 $(E2E_PACKAGES) $(TESTFLAGS)

e2e-vm: root lab-tools host-tools vm-tools upgrade-tools install-tools build release ## Run only its longest suites: virtual hosts, three control-plane hosts, the manual (as root)
	FROMZERO_LONG=true $(E2E_TEST) -p 1 $(LONG_PACKAGES) $(TESTFLAGS)

long: ## Run test-long and then e2e-long (as root)
	$(MAKE) test-long
	$(MAKE) e2e-long

soak: lab-tools build ## Run the long soak; SEED repeats one
	FROMZERO_LONG=true GOGC=400 go test -count=1 -timeout 0 -v ./tests/soak -ginkgo.v -ginkgo.timeout=24h $(if $(SEED),-ginkgo.seed=$(SEED)) -cycles=$(CYCLES) -pool-size=$(POOL_SIZE) $(TESTFLAGS)

simulate: ## Run the reconcilers and the agent through bad days, in virtual time; SEED is the first history's
	$(SIMULATE) -v -ginkgo.v -ginkgo.timeout=24h -host-days=$(HOST_DAYS) -failures=$(FAILURES) $(if $(SEED),-seed=$(SEED)) $(TESTFLAGS)

replay: bin/tests/replay ## Play the trace in the folder TRACE, or a small one from SEED, through the simulation
	@$(SIM_ENV) bin/tests/replay --trace='$(TRACE)' $(if $(SEED),--seed=$(SEED)) $(REPLAYFLAGS)

# Real hosts need root. Without it, their rows say that they were not run.
bench: lab-tools $(if $(IS_ROOT),host-tools) build bin/tests/bench ## Measure against the targets (Linux)
	@$(if $(IS_ROOT),NO_PROXY='*' unshare --net bin/tests/bench --real-hosts,bin/tests/bench) --trace='$(TRACE)' $(BENCHFLAGS)

release: bin/hack/release $(HELM) $(KUBECTL) $(NFPM) $(CA_BUNDLE) ## Write the release files to dist/
	rm -rf dist
	bin/hack/release dist dist --version $(VERSION) --registry $(REGISTRY) --platforms $(PLATFORMS) \
	  --build-flags '$(BUILD_FLAGS)' --helm $(HELM) --kubectl $(KUBECTL) --nfpm $(NFPM) --ca-bundle $(CA_BUNDLE)

push: bin/hack/release ## Push the images in dist/ to REGISTRY
	bin/hack/release push $(REGISTRY) dist/*-image.tar

tilt: $(TILT) $(HELM) $(CLUSTERCTL) ## Run tilt up on your kind cluster
	PATH="$(TOOLS):$$PATH" $(TILT) up

tilt-lab: lab-tools host-tools install-tools bin/tests/podlab ## Run tilt up on a test host (Linux, as root)
	PATH="$(TOOLS):$$PATH" NO_PROXY='*' unshare --net bin/tests/podlab $(TILT) up --stream

lab-up: lab-tools build bin/tests/lab ## Start a lasting lab: .lab/kubeconfig, .lab/bin/kubectl
	@bin/tests/lab up

lab-backup: bin/tests/lab ## Back up the lasting lab's etcd
	@bin/tests/lab backup

lab-restore: bin/tests/lab ## Take the lasting lab back to BACKUP
	@bin/tests/lab restore '$(BACKUP)'

lab-down: bin/tests/lab ## Stop the lasting lab and remove its files
	@bin/tests/lab down

lab-tools: $(ETCD) $(KUBE_APISERVER) $(KUBE_CONTROLLER_MANAGER) $(KUBE_SCHEDULER) $(KUBECTL) $(CLUSTER_API) ## Install what the lab runs

host-tools: root $(KUBELET) $(KUBEADM) $(KUBE_PROXY) $(KUBEADM_BOOTSTRAP) $(KUBEADM_CONTROL_PLANE) $(CNI_PLUGINS) $(HOST_ROOTFS) bin/tests/deviceplugin ## Install what real test hosts run (Linux, as root)

vm-tools: root $(VM_ROOTFS) bin/tests/guestagent ## Install what virtual test hosts run; QEMU is yours to install (Linux on amd64, as root)

upgrade-tools: $(PREVIOUS_KUBERNETES)

install-tools: $(HELM) $(HELM3) $(CLUSTERCTL) $(TILT) $(CERT_MANAGER) $(CA_BUNDLE) bin/hack/release ## Install what the tests of installing run

# The image that the Tiltfile asks for.
bin/dev/image.tar: bin/hack/release $(CA_BUNDLE) FORCE
	GOOS=linux go build -ldflags '-s -w' -o $(@D)/manager ./cmd/manager
	bin/hack/release image $(IMAGE) $@ --binary $(ARCH)=$(@D)/manager --ca-bundle $(CA_BUNDLE)

root:
	@[ "$(IS_ROOT)" ] || { echo "real test hosts need Linux and root; make test needs neither" >&2; exit 1; }

# These always run go build, which knows whether its output is current.
bin/hack/release:        PACKAGE := ./hack/release
bin/tests/bench:         PACKAGE := ./tests/bench
bin/tests/replay:        PACKAGE := ./tests/replay/cmd/replay
bin/tests/demo:          PACKAGE := ./tests/demo
bin/tests/lab:           PACKAGE := ./tests/lab/cmd/lab
bin/tests/podlab:        PACKAGE := ./tests/lab/cmd/podlab
bin/tests/deviceplugin:  PACKAGE := ./tests/lab/cmd/deviceplugin
bin/tests/guestagent:    PACKAGE := ./tests/lab/cmd/guestagent
$(TOOLS)/cert-manager:   PACKAGE := ./tests/lab/cmd/certmanager
$(TOOLS)/clusterctl:     PACKAGE := sigs.k8s.io/cluster-api/cmd/clusterctl
$(TOOLS)/controller-gen: PACKAGE := sigs.k8s.io/controller-tools/cmd/controller-gen
$(TOOLS)/etcd:           PACKAGE := go.etcd.io/etcd/server/v3
$(TOOLS)/kubeadm-bootstrap:     PACKAGE := sigs.k8s.io/cluster-api/bootstrap/kubeadm
$(TOOLS)/kubeadm-control-plane: PACKAGE := sigs.k8s.io/cluster-api/controlplane/kubeadm
bin/hack/release $(addprefix bin/tests/,bench replay demo lab podlab deviceplugin guestagent) \
$(addprefix $(TOOLS)/,cert-manager clusterctl controller-gen etcd kubeadm-bootstrap kubeadm-control-plane): FORCE
	@[ -e $@ ] || echo "Building $(@F)"
	@go build -o $@ $(PACKAGE)

$(TOOLS)/cluster-api: FORCE
	@[ -e $@ ] || echo "Building $(@F)"
	@hack/cluster-api.sh $@

# Everything else is a link to a pinned version, which is installed once.
$(addprefix $(TOOLS)/,kube-apiserver kube-controller-manager kube-scheduler): FORCE
	@hack/conda-tool.sh $@ kubernetes-server $(KUBERNETES_VERSION) bin/$(@F)
$(addprefix $(TOOLS)/,kubelet kubeadm kube-proxy): FORCE
	@hack/conda-tool.sh $@ kubernetes-node $(KUBERNETES_VERSION) bin/$(@F)
$(TOOLS)/kubectl: FORCE
	@hack/conda-tool.sh $@ kubernetes-client $(KUBERNETES_VERSION) bin/$(@F)
$(TOOLS)/golangci-lint: FORCE
	@hack/conda-tool.sh $@ golangci-lint $(GOLANGCI_LINT_VERSION) bin/$(@F)
$(TOOLS)/helm: FORCE
	@hack/conda-tool.sh $@ kubernetes-helm $(HELM_VERSION) bin/$(@F)
$(TOOLS)/helm3: FORCE
	@hack/conda-tool.sh $@ kubernetes-helm $(HELM3_VERSION) bin/helm
$(TOOLS)/tilt: FORCE
	@hack/conda-tool.sh $@ tilt $(TILT_VERSION) bin/$(@F)
$(TOOLS)/ca-bundle: FORCE
	@hack/conda-tool.sh $@ ca-certificates $(CA_BUNDLE_VERSION) ssl/cacert.pem
$(TOOLS)/cni-plugins: FORCE
	@hack/conda-tool.sh $@ cni-plugins $(CNI_PLUGINS_VERSION) lib/cni
$(TOOLS)/nfpm: FORCE
	@[ -e $@-$(NFPM_VERSION)/nfpm ] || GOBIN=$@-$(NFPM_VERSION) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v$(NFPM_VERSION)
	@ln -sfn $@-$(NFPM_VERSION)/nfpm $@
$(TOOLS)/rootfs: FORCE
	@hack/debian-rootfs.sh $@
$(TOOLS)/vm-rootfs: FORCE
	@hack/debian-vm.sh $@
$(TOOLS)/previous-kubernetes: FORCE
	@hack/conda-tool.sh $@ kubernetes $(PREVIOUS_VERSION) bin
$(TOOLS)/earliest: FORCE
	@hack/released-source.sh $@ $(EARLIEST_COMMIT)
$(TOOLS)/released: FORCE
	@hack/released-source.sh $@ $(RELEASED_COMMIT)
