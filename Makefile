# Everything is installed into .venv. `make PYTHON=python3.13 test` picks the interpreter for it.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest
# These have targets of their own: they download a model, or build for every Python.
QUICK := --numprocesses=auto --dist=worksteal --ignore=tests/live --ignore=tests/packaging
ABOVE_THE_CODEC := cli conversion docs integrations processor store
# What `make quick` runs: the tests of the core that take seconds even on an unoptimised build.
CORE_TESTS := golden message history formats/providers \
	$(addprefix backends/test_,errors.py parity.py fast_paths.py stored_format.py)
CORPUS ?= $(wildcard ../shared/corpus)
RECORDED ?= $(wildcard ../shared/samples/providers)
SECONDS_EACH ?= 600
# `--short` picks the short form of the targets that have one.
FORM ?=
# Only the short checks skip bytecode: without it, a benchmark's peers could import more slowly.
INSTALL := $(BIN)/python -m pip install --quiet $(if $(FORM),--no-compile)
PLATFORMS := test-arm test-free-threaded check-macos-windows

.PHONY: demo build setup quick test test-live test-memory test-packaging $(PLATFORMS) lint bench fuzz

demo: build .venv/.peers
	$(BIN)/python examples/round_trip.py
	$(BIN)/chatcodec bench

build: .venv/.build
	VIRTUAL_ENV=$(CURDIR)/.venv $(BIN)/maturin develop --release --quiet

# All that the checks install, one at a time. After it, `make -j --old-file=build` is safe.
setup:
	$(MAKE) -j1 build .venv/.extras .venv/.test .venv/.harbor .venv/.lint

# The loop for a change of Rust. It leaves an unoptimised extension installed, which `build`
# replaces. So it cannot depend on `.extras`, which would run `build`. `ARGS` goes to pytest.
quick: .venv/.build .venv/.test
	VIRTUAL_ENV=$(CURDIR)/.venv $(BIN)/maturin develop --profile quick --quiet \
		$(if $(wildcard .venv/.extras),,--extras all,testing && touch .venv/.extras)
	cargo test --quiet --profile quick --package chatcodec-core --lib -- \
		--skip damaged_seeds --skip mixed_text
	HYPOTHESIS_PROFILE=brief $(PYTEST) --quiet $(QUICK) $(CORE_TESTS:%=tests/%) \
		--ignore-glob='*/test_sdk_*' -k "not (test_recorded or test_typing)" $(ARGS)

test: build .venv/.extras .venv/.test .venv/.harbor
	cargo test --quiet --package chatcodec-core --lib
	$(PYTEST) $(QUICK)
	CHATCODEC_BACKEND=python $(if $(FORM),HYPOTHESIS_PROFILE=brief) $(PYTEST) $(QUICK) -m "not one_backend" \
		$(if $(FORM),$(ABOVE_THE_CODEC:%=--ignore=tests/%) -k "not test_other_formats")

test-live: build .venv/.extras .venv/.test
	scripts/live-server

test-memory: build .venv/.test
	scripts/test-memory

test-packaging: .venv/.build .venv/.test
	CARGO_TARGET_DIR=$(CURDIR)/.platforms/target $(PYTEST) tests/packaging $(FORM)

$(PLATFORMS):
	scripts/$@ $(FORM)

lint: build .venv/.extras .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest chatcodec._native
	cargo fmt --all --check
	cargo fmt --check --manifest-path rust/fuzz/Cargo.toml
	PYO3_PYTHON=$(CURDIR)/$(BIN)/python cargo clippy --quiet --all-targets --all-features -- -D warnings
	@# Nothing is linked, so libFuzzer need not be compiled.
	CUSTOM_LIBFUZZER_PATH=unused/libfuzzer.a cargo clippy --quiet --manifest-path rust/fuzz/Cargo.toml -- -D warnings

bench: build .venv/.extras .venv/.bench
	$(PYTEST) benches $(if $(CORPUS),--corpus $(CORPUS)) $(if $(RECORDED),--recorded $(RECORDED)) $(ARGS)

# Tries new examples. One that fails is saved in tests/regressions: commit it, and every run replays it.
fuzz: build .venv/.extras .venv/.test
	HYPOTHESIS_PROFILE=long $(PYTEST) $(QUICK) -m hypothesis
	scripts/fuzz $(SECONDS_EACH)

.venv/.created:
	$(PYTHON) -m venv .venv
	$(INSTALL) --upgrade "pip>=25.1"
	touch $@

.venv/.extras: pyproject.toml | build
	VIRTUAL_ENV=$(CURDIR)/.venv $(BIN)/maturin develop --release --quiet --extras all,testing
	touch $@

.venv/.harbor: pyproject.toml .venv/.created
	$(INSTALL) --group harbor --no-deps --ignore-requires-python --upgrade --target .venv/harbor
	touch $@

# One stamp for each dependency group of pyproject.toml.
.venv/.%: pyproject.toml .venv/.created
	$(INSTALL) --group $*
	touch $@
