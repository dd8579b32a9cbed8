PYTHON ?= python3
BIN := .venv/bin

.PHONY: train test setup lint bench export check docs labs test-book

train: .venv/.core  ## Train APGN on the built-in videos, and print the scores
	$(BIN)/tsl train --model apgn --dataset shapes

test: .venv/.test  ## Run every notebook, and tests/
	$(BIN)/pytest -m "not book"

docs: .venv/.test  ## Run the notebooks, and build the site into _docs/; needs Quarto
	$(BIN)/tsl docs

labs: .venv/.test  ## Write the students' labs into _labs/
	$(BIN)/tsl labs

test-book: .venv/.test  ## After `make docs`: open every page in a browser, and grade the labs
	$(BIN)/pytest -m book

setup: .venv/.dev  ## Install everything, JupyterLab included

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.dev  ## Time everything, on fresh inputs; several minutes
	$(BIN)/tsl bench

export: .venv/.dev  ## After editing notebooks: remake tsl_nb/ and README.md
	$(BIN)/nbstripout --keep-id $$(find nbs -name "*.ipynb")
	$(BIN)/nbdev-export
	$(BIN)/jupyter nbconvert --log-level WARN --to markdown --TemplateExporter.exclude_code_cell=True \
		--output-dir . --output README nbs/index.ipynb

check: .venv/.dev  ## Fail if tsl_nb/ or README.md is not what the notebooks give
	set -e; copy=$$(mktemp -d); trap 'rm -rf "$$copy"' EXIT; \
	cp -R nbs pyproject.toml Makefile "$$copy"; \
	$(MAKE) -s -C "$$copy" -o .venv/.dev export BIN="$(CURDIR)/$(BIN)"; \
	diff -r -x __pycache__ tsl_nb "$$copy/tsl_nb"; \
	diff README.md "$$copy/README.md"

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: EXTRAS =
.venv/.test: EXTRAS = [test]
.venv/.dev: EXTRAS = [dev]
.venv/.core .venv/.test .venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".$(EXTRAS)"
	touch $@
