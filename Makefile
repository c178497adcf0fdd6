# Every target makes the virtual environment first. `make help` lists them.
# ONNX Runtime, which the tests need, has no build for a later Python than that of .python-version.
PYTHON ?= $(or $(shell command -v python$(shell cat .python-version)),python3)
VENV ?= .venv
OUT ?= out
# Further options for a protocol's target, as in: make dpfd-table3 ARGS="--set distance=1"
ARGS ?=

BIN := $(VENV)/bin
PIFR := $(BIN)/pifr
export PIFR_MODELS ?= $(abspath $(wildcard $(VENV)/models))
PROTOCOLS := $(filter-out demo,$(basename $(notdir $(wildcard protocols/*.toml))))

.PHONY: help install dlib demo tables figures check baselines test test-slow test-install lint bench $(PROTOCOLS)

help:
	@echo "make demo        all five stages on synthetic heads"
	@echo "make PROTOCOL    one table, from \$$PIFR_DATA/NAME or DATA=\"NAME=FOLDER ...\" or a download: $(PROTOCOLS)"
	@echo "make tables      every table of the papers whose data are present"
	@echo "make figures     the papers' figures, in $(OUT)/figures"
	@echo "make check       the demo, and COIL-20 if present, against baselines/; make baselines renews those"
	@echo "make dlib        add dlib, for --detector dlib and its ResNet; it needs a C++ compiler"
	@echo "make test, make test-slow, make test-install, make lint, make bench"

ROOTS = $(addprefix --data ,$(DATA))

$(VENV)/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@

install: $(VENV)/installed
dlib: $(VENV)/installed-dlib

demo: install
	$(PIFR) synthesize heads -o $(OUT)/heads
	$(PIFR) landmarks $(OUT)/heads --protocol demo -o $(OUT)/landmarks.npz
	$(PIFR) features $(OUT)/landmarks.npz --protocol demo -o $(OUT)/features.npz
	$(PIFR) train-dpfd $(OUT)/features.npz --protocol demo -o $(OUT)/dpfd.npz
	$(PIFR) train-rfsme $(OUT)/features.npz --protocol demo -o $(OUT)/rfsme.npz
	$(PIFR) evaluate $(OUT)/features.npz --protocol demo --model $(OUT)/dpfd.npz
	$(PIFR) reproduce demo --data heads=$(OUT)/heads -o $(OUT)/demo.npz

# These use dlib's detector or its ResNet.
cplfw calfw cfp-adapters: dlib

$(PROTOCOLS): install
	$(PIFR) reproduce $@ --fetch $(ROOTS) -o $(OUT)/$@.npz $(ARGS)
	$(if $(filter %-ablation,$@),$(PIFR) compare $(OUT)/$@.npz --against $(@:-ablation=))

tables: install
	$(PIFR) tables $(ROOTS) -o $(OUT) $(ARGS)

figures: install
	$(PIFR) figures $(ROOTS) -o $(OUT)/figures $(ARGS)

# Another processor rounds differently, which can turn a few close calls.
TOLERANCE ?= 2
CHECKED = demo $(if $(or $(filter coil20=%,$(DATA)),$(wildcard $(PIFR_DATA)/coil20)),dpfd-table4)

check: install
	@set -e; for name in $(CHECKED); do \
		$(PIFR) reproduce $$name $(ROOTS) -o $(OUT)/$$name.npz > /dev/null; \
		$(PIFR) check $(OUT)/$$name.npz --against baselines/$$name.json --tolerance $(TOLERANCE) \
			--junit $(OUT)/$$name.xml --markdown $(OUT)/$$name.md; \
	done

baselines: install
	@set -e; for name in $(CHECKED); do \
		$(PIFR) reproduce $$name $(ROOTS) -o $(OUT)/$$name.npz > /dev/null; \
		$(PIFR) export baseline $(OUT)/$$name.npz -o baselines/$$name.json; \
	done

test: $(VENV)/installed-test
	$(BIN)/python -m pytest -n auto -m "not slow" $(ARGS)

test-slow: $(VENV)/installed-test
	$(BIN)/python -m pytest -n auto -m slow $(ARGS)

# Other interpreters may be listed, as in: make test-install PYTHONS="python3.14 python3.15"
PYTHONS ?= $(PYTHON)

test-install:
	.ci/installs $(PYTHONS)

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# bob pins old libraries, so it gets an environment of its own, on a Python that has builds of them.
PYTHON_FOR_BOB ?= python3.11

$(VENV)/installed-bob: $(VENV)/installed
	$(PYTHON_FOR_BOB) -m venv $(VENV)/bob
	$(VENV)/bob/bin/python -m pip install --quiet bob.bio.base==8.1.1 bob.measure==6.1.1 scikit-learn==1.4.2
	@touch $@

bench: $(VENV)/installed-bench $(VENV)/installed-bob dlib
	BOB_PYTHON=$(VENV)/bob/bin/python $(BIN)/python -m benchmarks $(ARGS)
