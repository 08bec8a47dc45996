# Each target sets up what it needs in .venv. Choose with, for example: make demo PYTHON=python3.12 TORCH=torch
PYTHON ?= python3
TORCH ?= torch==2.13.0
VENV ?= .venv

export PATH := $(abspath $(VENV))/bin:$(PATH)
INSTALLED := $(VENV)/installed

.PHONY: install demo test test-browser lint

install: $(INSTALLED)

demo: $(INSTALLED)
	recipes/demo.sh

test: $(INSTALLED)
	$(VENV)/bin/python -m pytest -q

# Needs Chromium: on the PATH, in $CHROMIUM, or from `playwright install chromium`.
test-browser: $(INSTALLED)
	$(VENV)/bin/python -m pip install -q playwright
	$(VENV)/bin/python -m pytest -q -m browser

lint: $(INSTALLED)
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/python -m mypy

# pip 24.1 and later reject the metadata of omegaconf 2.0, which fairseq needs.
$(INSTALLED): setup.py $(wildcard ctx_fairseq/kernels/cpp/*)
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install -q 'pip<24.1' wheel
	$(VENV)/bin/python -m pip install -q '$(TORCH)' -e '.[dev]'
	touch $@
