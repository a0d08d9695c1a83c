# Every target sets up what it needs, in a virtual environment beside this file.

# pyenv refuses every interpreter here if it lacks the one in .python-version, so / is tried too.
ifndef PYTHON
PYTHON := $(shell for directory in . /; do for name in python3.14 python3 python3.15; do \
	(cd $$directory && $$name -c 'import sys; assert sys.version_info >= (3, 14); print(sys.executable)') \
	2>/dev/null && exit; done; done; echo python3)
endif
PYTHON_VERSION := $(shell "$(PYTHON)" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null)
ifneq ($(shell printf '%s\n' 3.14 "$(PYTHON_VERSION)" | sort -V | head -n 1),3.14)
$(error seamwatch needs Python 3.14 or later, and $(PYTHON) is $(or $(PYTHON_VERSION),missing). Install one, or name it with PYTHON=)
endif

VENV ?= .venv
# Many tests wait on real clocks, so more jobs than cores keeps both busy.
JOBS ?= 3
BIN := $(VENV)/bin
# Most installed modules are never imported, so bytecode is compiled on first use.
unexport PYTHONDONTWRITEBYTECODE
PIP := $(BIN)/python -m pip install --quiet --no-compile --only-binary :all: --constraint constraints.txt

.PHONY: demo demo-browser test test-tools lint bench-tools bundle

demo: $(VENV)/.product
	mkdir -p out && rm -f out/demo.png
	$(BIN)/seamwatch demo -o out/demo.png
	@echo "To calibrate this face in a browser: make demo-browser"

demo-browser: $(VENV)/.product
	mkdir -p out && rm -f out/demo.png
	$(BIN)/seamwatch demo --browser -o out/demo.png

test: $(VENV)/.test
	$(BIN)/python -m pytest --numprocesses $(JOBS) --dist loadfile --no-loadscope-reorder \
		$(if $(SLOW),,-m "not slow") $(TESTS)

test-tools: $(VENV)/.test

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy systemd
	$(BIN)/lint-imports

bench-tools: $(VENV)/.test
	$(PIP) -e '.[bench]'

bundle: $(VENV)/.product
	$(PIP) -e '.[bundle]'
	$(BIN)/python systemd/make_bundle.py

# An environment that another version of Python made is replaced.
$(VENV)/.python-$(PYTHON_VERSION):
	"$(PYTHON)" -m venv --clear $(VENV)
	touch $@

$(VENV)/.product: $(VENV)/.python-$(PYTHON_VERSION) pyproject.toml constraints.txt
	$(PIP) -e .
	touch $@

# picamera2's source is only read by a test, and its dependencies build only on a Pi.
$(VENV)/.test: $(VENV)/.python-$(PYTHON_VERSION) pyproject.toml constraints.txt
	$(PIP) -e '.[test]'
	$(PIP) --no-deps picamera2
	touch $@ $(VENV)/.product

$(VENV)/.lint: $(VENV)/.test
	$(PIP) -e '.[lint,bundle,unetpp-train]'
	touch $@
