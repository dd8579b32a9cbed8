VERSION := $(shell cat .python-version)
BIN := .venv/bin
# The interpreter of a .venv that this version made. It is absent from any other.
VENV := $(BIN)/python$(VERSION)
# Marks of an install, named by what it was made from. nbdev touches pyproject.toml, so dates will not do.
MARK := .venv/.installed-$(firstword $(shell cat .python-version pyproject.toml constraints.txt | cksum))
CORE := $(MARK)-core
TEST := $(MARK)-test
DEV := $(MARK)-dev
PIP := $(BIN)/python -m pip install --only-binary :all: -c constraints.txt

.PHONY: train test setup lint bench export check docs labs test-book

train: $(CORE)  ## Train APGN on the built-in videos, and print the scores
	$(BIN)/tsl train --model apgn --dataset shapes

test: $(TEST)  ## Run every notebook, and tests/
	$(BIN)/pytest -m "not book"

docs: $(TEST)  ## Run the notebooks, and build the site into _docs/; needs Quarto
	$(BIN)/tsl docs

labs: $(TEST)  ## Write the students' labs into _labs/
	$(BIN)/tsl labs

test-book: $(TEST)  ## After `make docs`: open every page in a browser, and grade the labs
	$(BIN)/pytest -m book

setup: $(DEV)  ## Install everything, JupyterLab included

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(DEV)  ## Time everything, on fresh inputs; several minutes
	$(BIN)/tsl bench

export: $(DEV)  ## After editing notebooks: remake tsl_nb/ and README.md
	$(BIN)/nbstripout --keep-id $$(find nbs -name "*.ipynb")
	$(BIN)/nbdev-export
	$(BIN)/jupyter nbconvert --log-level WARN --to markdown --TemplateExporter.exclude_code_cell=True \
		--output-dir . --output README nbs/index.ipynb

check: $(DEV)  ## Fail if tsl_nb/ or README.md is not what the notebooks give
	set -e; copy=$$(mktemp -d); trap 'rm -rf "$$copy"' EXIT; \
	cp -R nbs pyproject.toml constraints.txt Makefile .python-version "$$copy"; \
	$(MAKE) -s -C "$$copy" -o $(DEV) export BIN="$(CURDIR)/$(BIN)"; \
	diff -r -x __pycache__ tsl_nb "$$copy/tsl_nb"; \
	diff README.md "$$copy/README.md"

# Looks on the PATH, then asks pyenv and uv. PYTHON=/path/to/python names one yourself.
$(VENV):
	@for python in $(if $(PYTHON),"$(PYTHON)",python$(VERSION) python3 python \
		"$$(pyenv prefix $(VERSION) 2>/dev/null)/bin/python" \
		"$$(uv python find --system $(VERSION) 2>/dev/null)"); do \
		"$$python" -V 2>/dev/null | grep -q "^Python $(VERSION)\." || continue; \
		echo "Making .venv with $$python"; \
		"$$python" -m venv --clear .venv && exit; \
		rm -f $@; exit 1; \
	done; \
	echo "tsl_nb needs Python $(VERSION): get it from python.org/downloads or with 'uv python install $(VERSION)', and try again" >&2; \
	exit 1

$(CORE): EXTRAS =
$(TEST): EXTRAS = [test]
$(TEST): ALSO = $(CORE)
$(DEV): EXTRAS = [dev]
$(DEV): ALSO = $(CORE) $(TEST)
$(CORE) $(TEST) $(DEV): | $(VENV)
	rm -f .venv/.installed-*
	$(if $(TORCH),$(PIP) --index-url https://download.pytorch.org/whl/$(TORCH) --no-deps torch)
	$(PIP) -e ".$(EXTRAS)"
	touch $@ $(ALSO)
