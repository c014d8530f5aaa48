# Every target does its own set-up. A fresh machine needs Go, a C and C++ compiler, and Python 3.11 or later.

PYTHON ?= python3
PIP_VERSION := 26.3.1
GOLANGCI_LINT_VERSION := 2.12.2

# With these flags the library, the tests and the linter share what Go compiles.
export GOFLAGS += -trimpath -buildmode=pie

BIN := .venv/bin
LIBRARY := python/fxt/libfxt.so
C_SOURCES = $(shell git ls-files --cached --others --exclude-standard '*.c' '*.h' '*.cc' '*.cpp' '*.cu' '*.cuh')
SCRIPTS = $(wildcard python/fxt/_report/browser/*.js)
# Several makes may run in one checkout, so whatever changes .venv, or the library, takes turns.
locked = $(if $(shell command -v flock),flock $(1)/lock)
PIP_INSTALL := $(call locked,.venv) $(BIN)/python -m pip install --quiet

.PHONY: demo setup install test test-go test-python lint bench kernels wheel

demo: install
	$(BIN)/fxt-backtest demo --report build/demo.html

# All that the checks need. With -j, downloading and compiling overlap.
setup: install .tools/golangci-lint-$(GOLANGCI_LINT_VERSION) $(addprefix .venv/group-,test lint wheel)

# The library is swapped in by a rename, which leaves running processes their old copy.
install: .venv/installed
	@mkdir -p build
	@cp capi/fxt.h python/fxt/fxt.h
	$(call locked,build) sh -c 'CGO_ENABLED=1 go build -buildmode=c-shared -trimpath -buildvcs=false -ldflags="-s -w" \
		-o build/libfxt.so ./capi && cp build/libfxt.so build/next.so && mv build/next.so $(LIBRARY)'

test: test-go test-python

# The tests of the kernels use the NVRTC that it installs, and those of strategies the package.
test-go: install .venv/group-test
	go test ./...

test-python: install .venv/group-test .venv/group-wheel
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# What cgo generates and what the linter finds are cached with absolute paths, yet shared between checkouts. The linter
# would then read another checkout's files, so a C flag and a cache of its own keep this one apart.
lint: .tools/golangci-lint-$(GOLANGCI_LINT_VERSION) .venv/group-lint .venv/group-test
	CGO_CPPFLAGS="$$CGO_CPPFLAGS -DCHECKOUT=$$(pwd | cksum | cut -d' ' -f1)" GOLANGCI_LINT_CACHE="$$PWD/.tools/lint-cache" \
		.tools/golangci/bin/golangci-lint run
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/clang-format --dry-run --Werror $(C_SOURCES) $(SCRIPTS)
	$(BIN)/mypy

bench: install .venv/group-test
	$(BIN)/python -m bench $(ARGS)

# Writes the headers that the kernels share with Go.
kernels:
	go test ./kernels/internal/abi -update

wheel: .venv/group-wheel
	$(BIN)/python -m build --wheel

.venv/created:
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP_INSTALL) pip==$(PIP_VERSION)
	@touch $@

.venv/installed: pyproject.toml | .venv/created
	$(PIP_INSTALL) --editable ".[plot]"
	@touch $@

.venv/group-%: pyproject.toml | .venv/created
	$(PIP_INSTALL) --group $*
	@touch $@

# conda-forge's build saves minutes of compiling.
.tools/golangci-lint-%:
	$(if $(shell command -v micromamba),micromamba create -qy -p "$(CURDIR)/.tools/golangci" -c conda-forge golangci-lint=$* ||) \
		GOBIN="$(CURDIR)/.tools/golangci/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$*
	@touch $@
