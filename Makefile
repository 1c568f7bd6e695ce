# Each target does its own set-up, in .venv and .cache. It takes Python 3.15, make and git.

PYTHON ?= python3.15
BIN := $(CURDIR)/.venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python
COLLECTION := .cache/collections/ansible_collections/edge/preflight
VENDORED := .cache/vendor-collections/ansible_collections/kubernetes/core

export PATH := $(BIN):$(PATH)
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/.cache/collections
export ANSIBLE_HOME := $(CURDIR)/.cache/ansible
export HYPOTHESIS_STORAGE_DIRECTORY := $(CURDIR)/.cache/hypothesis
# ansible-core imports a part of cryptography that warns at each start.
export PYTHONWARNINGS := ignore:DSA is deprecated

.PHONY: demo lint unit test docs differential bench dev lab collection

# Some of the recorded sites are broken on purpose, so the gate stays shut and Ansible exits with 2.
demo: .venv/demo.installed collection
	@rm -f .cache/demo-report/report.json
	ansible-playbook -i examples/demo/inventory.yml edge.preflight.check \
		-e preflight_report_dir=.cache/demo-report; test $$? -eq 2
	@test -f .cache/demo-report/report.json

lint: dev
	ruff check .
	ruff format --check .
	mypy
	antsibull-changelog lint
	ansible-lint --offline --profile production --exclude .cache .venv tests/benchmarks tests/charts

unit: dev
	pytest tests/unit -n 2

docs: dev
	python -m tools.generate_reference

# The tests often wait for a server, so three workers suit two cores. The short unit tests come last.
test: dev
	$(MAKE) --jobs 2 --output-sync lint lab
	pytest tests -n 3 --dist loadfile --no-loadscope-reorder --durations 10

differential: dev
	pytest tests/differential --long

bench: lab $(VENDORED)
	python -m tests.benchmarks $(ONLY)

dev: .venv/dev.installed collection

lab: dev
	python -m tests.lab.install

# A link to the whole checkout would contain itself, and .venv too.
collection:
	@mkdir -p $(COLLECTION)
	@for part in plugins roles playbooks meta galaxy.yml; do ln -sfn ../../../../../$$part $(COLLECTION)/$$part; done

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv==0.14.1

.venv/%.installed: requirements-%.txt requirements-demo.txt | $(BIN)/uv
	$(INSTALL) -r $<
	@touch $@

# The benchmarks compare with kubernetes.core. The `ansible` wheel bundles 6.6.0, which spares a dependency on Galaxy.
$(VENDORED): | $(BIN)/uv
	$(INSTALL) --no-compile-bytecode --no-deps --target .cache/ansible-wheel ansible==15.1.0
	mkdir -p $(dir $@)
	mv .cache/ansible-wheel/ansible_collections/kubernetes/core $@
	rm -rf .cache/ansible-wheel
