TOKENGATE_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tokengate
PREFIX ?= $(HOME)/.local
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
FUZZ_TIME ?= 20s
REDIS_PROGRAMS ?= redis-server-7.0 redis-server-8 valkey-server

TOOLS := $(TOKENGATE_CACHE)/bin
BUF := PATH="$(TOOLS):$$PATH" "$(TOOLS)/buf"
LINT := "$(TOOLS)/golangci-lint" run
GO_BUILD := env CGO_ENABLED=0 go build -trimpath -tags embedded -ldflags '-s -w -X main.release=$(VERSION)'
TEST_TAGS := providers,upgrade,dist
WASM := GOOS=wasip1 GOARCH=wasm
WASM_PACKAGES := ./filter/ ./filter/adapter/... ./shared/... ./cmd/tokengate-filter
# The race detector needs cgo, which Go turns off when it finds no C compiler.
RACE = $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
CHECKS := verify-format verify-vet verify-lint verify-python verify-console verify-tidy verify-generated verify-compatible verify-compose

.PHONY: module build install dist run test test-all test-tools test-dist test-redis test-upgrade test-chaos test-providers bench chaos soak fuzz generate verify $(CHECKS)

build: module
	$(GO_BUILD) -o build/tokengate ./cmd/tokengate

module:
	mkdir -p build
	go run ./cmd/build-filter build/tokengate.wasm
	cp build/tokengate.wasm filter/module/built/

# Not every shell expands the ~ of PREFIX=~/dir.
install: BIN = $(DESTDIR)$(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(HOME)$(PREFIX:~%=%),$(PREFIX))/bin
install: build
	mkdir -p "$(BIN)"
	install -m 755 build/tokengate "$(BIN)/tokengate"

dist: module
	scripts/dist '$(VERSION)' $(GO_BUILD)

run: build
	scripts/install envoy redis-server
	exec build/tokengate dev

# The floods of e2e would starve the other tests' Redis replicas past the store's timeouts.
test: build
	scripts/install envoy envoy-1.40 envoy-1.36 redis-server authlib-python
	go test $(RACE) -count=1 $$(go list ./... | grep -Ev '/e2e(/|$$)')
	go test $(RACE) -count=1 -timeout 40m ./e2e
	go -C bench test $(RACE) -count=1 ./...

test-all: test
	$(MAKE) test-tools
	$(MAKE) test-dist
	$(MAKE) test-redis
	$(MAKE) test-upgrade
	$(MAKE) test-chaos
	$(MAKE) test-providers

# One package at a time, as an API server or a browser takes most of a small machine.
test-tools: build
	scripts/install envoy envoy-1.40 envoy-1.36 redis-server kube-apiserver kubectl etcd helm prometheus promtool chromium schemathesis
	go test $(RACE) -count=1 -p 1 -timeout 20m $$(go list ./e2e/... | grep -v '/e2e$$')

test-dist: dist
	scripts/install envoy redis-server
	go test -count=1 -tags dist -run '^TestDist' ./e2e/install

# The tests that start their own Redis are the same in every mode, so they run in only one.
test-redis:
	scripts/install $(REDIS_PROGRAMS)
	@set -e; for program in $(REDIS_PROGRAMS); do for mode in single sentinel cluster; do \
		echo "$$program, $$mode"; \
		[ $$mode = single ] && skip='^$$' || skip='^Test(LoneServer|Fault)_'; \
		STORETEST_PROGRAM=$$program STORETEST_MODE=$$mode \
			go test -count=1 -skip "$$skip" ./controlplane/store ./controlplane/limits ./controlplane/keyspace ./controlplane/metrics; \
	done; done

test-upgrade: build
	scripts/install envoy-1.40 envoy-1.36 redis-server
	scripts/previous-release build
	go test $(RACE) -count=1 -tags upgrade -run '^TestUpgrade' ./e2e

test-chaos: build
	scripts/install envoy-1.40 envoy-1.36 redis-server
	go run ./chaos $(CHAOS_FLAGS)

test-providers: build
	scripts/install envoy-1.40 envoy-1.36 redis-server keycloak oidc-provider
	go test $(RACE) -count=1 -tags providers -run '^TestReal' ./e2e

bench: build
	scripts/install envoy-1.40 redis-server-7.0 wrk h2load nginx ratelimit
	go -C bench run . $(BENCH_FLAGS)

chaos:
	$(MAKE) test-chaos CHAOS_FLAGS='--long $(CHAOS_FLAGS)'

soak: build
	scripts/install envoy-1.40 envoy-1.36 redis-server-7.0
	go -C bench run . soak $(SOAK_FLAGS)

# Go fuzzes one target at a time.
fuzz:
	@set -e; for package in $$(go list ./...); do \
		targets=$$(go test -list '^Fuzz' $$package); \
		for target in $$(echo "$$targets" | grep '^Fuzz'); do \
			echo "$$package $$target"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 1s $$package; \
		done; \
	done

generate:
	scripts/install buf protoc-gen-go-lite
	$(BUF) generate

verify: $(CHECKS)

verify-format:
	@set -e; files=$$(gofmt -s -l .); \
		[ -z "$$files" ] || { echo 'Run "gofmt -s -w" on:' $$files; exit 1; }

verify-vet:
	go vet -tags $(TEST_TAGS) ./...
	go -C bench vet ./...
	$(WASM) go vet $(WASM_PACKAGES)

verify-lint:
	scripts/install golangci-lint
	$(LINT) --build-tags $(TEST_TAGS) ./...
	cd bench && $(LINT) ./...
	$(WASM) $(LINT) $(WASM_PACKAGES)

verify-python:
	scripts/install ruff
	"$(TOOLS)/ruff" check --no-cache e2e/testdata
	"$(TOOLS)/ruff" format --no-cache --diff e2e/testdata

verify-console:
	scripts/install tsc biome
	"$(TOOLS)/tsc" --project controlplane/console
	cd controlplane/console && "$(TOOLS)/biome" ci --error-on-warnings

verify-tidy:
	go mod tidy -diff
	go -C bench mod tidy -diff

verify-generated:
	scripts/install buf protoc-gen-go-lite
	@set -e; fresh=$$(mktemp -d); trap 'rm -r "$$fresh"' EXIT; \
		$(BUF) generate --output "$$fresh"; \
		for file in $$(cd "$$fresh" && find . -type f); do \
			diff -u "$$file" "$$fresh/$$file" || { echo 'Run "make generate"'; exit 1; }; \
		done

verify-compatible:
	scripts/install buf
	previous=$$(scripts/previous-release source) && \
		$(BUF) breaking --against "$$previous" --config '{"version": "v2", "breaking": {"use": ["WIRE"]}}'

verify-compose:
	scripts/install docker-compose
	PATH="$$PATH:$(TOOLS)" docker-compose --profile monitoring config --quiet
