# Every target sets up what it needs.
BIN := .venv/bin
BENCH := .venv/bench/bin
READY := .venv/ready
READY_DEV := .venv/ready-dev
MEASURED := .venv/coverage
LOWEST := .venv/lowest
CONSTRAINTS := .ci/constraints.txt

# As variables, the constraints also reach the environment in which pip builds the package.
PINNED := PIP_CONSTRAINT=$(CONSTRAINTS) PIP_BUILD_CONSTRAINT=$(CONSTRAINTS)
# A test often waits for a process or a timer, so two workers share each core. Handing tests out one
# at a time keeps the long ones apart.
WORKERS ?= $(shell cores=$$(getconf _NPROCESSORS_ONLN); echo $$((cores < 4 ? 2 * cores : 8)))
IN_PARALLEL = -n $(WORKERS) --maxschedchunk 1
QUICK = $(if $(THOROUGH),,--quick)

# An area is a folder of tests. AREA=review takes each of that name, and AREA=tui/review takes one.
TEST_FOLDERS = $(filter-out tests/ tests/agents/,$(sort $(dir $(shell find tests -name 'test_*.py'))))
AREAS = $(sort $(notdir $(TEST_FOLDERS:/=)))
AREA_FOLDERS = $(if $(AREA),$(filter %/$(AREA)/,$(TEST_FOLDERS)))

.PHONY: demo test test-area test-agents test-lowest coverage chaos bench lint format docs snapshots
.PHONY: test-thorough test-versions constraints release tmux test-programs agent-clis bytecode

demo: tmux $(READY)
	$(BIN)/heeler demo

test: test-programs bytecode
	$(BIN)/pytest $(IN_PARALLEL) $(QUICK) --ignore tests/agents

test-thorough:
	$(MAKE) test THOROUGH=1
	$(MAKE) test-agents THOROUGH=1

test-area: test-programs $(READY_DEV)
	$(if $(AREA_FOLDERS),,$(error AREA must be one of: $(AREAS)))
	$(BIN)/pytest $(IN_PARALLEL) $(AREA_FOLDERS)

# Each worker would load pytest's other plugins, which these tests do not use.
test-agents: bytecode tmux agent-clis
	scripts/loopback-only $(BIN)/pytest --disable-plugin-autoload -p xdist \
		-m agents $(IN_PARALLEL) $(QUICK) tests/agents

# The snapshots are left out, because they show how the pinned libraries draw.
test-lowest: test-programs $(LOWEST)/bin/pip
	$(LOWEST)/bin/python scripts/lower_bounds.py > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/pip install --quiet --constraint $(LOWEST)/constraints.txt --editable '.[dev]'
	$(LOWEST)/bin/pytest $(IN_PARALLEL) tests

test-versions: test-programs $(READY_DEV)
	scripts/test-versions "$(ONLY)" $(BIN)/pytest $(IN_PARALLEL)

coverage: test-programs $(MEASURED)/bin/pip
	$(PINNED) $(MEASURED)/bin/pip install --quiet --editable '.[dev,coverage]'
	scripts/measure-coverage $(MEASURED) -n auto --maxprocesses 8 --maxschedchunk 1

chaos: $(READY_DEV) tmux
	CHAOS_KILLS=$${CHAOS_KILLS:-500} $(BIN)/pytest --capture=no tests/crashes/test_chaos.py

# An editable install slows every start of Python, which would flatter the ratios.
bench: $(BENCH)/pip tmux
	$(PINNED) $(BENCH)/pip install --quiet .
	$(BENCH)/python -m benchmarks $(ONLY)

lint: $(READY_DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/pyright

format: $(READY_DEV)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: $(READY_DEV)
	$(BIN)/python scripts/reference.py > docs/reference.md

snapshots: $(READY_DEV)
	$(BIN)/pytest snapshots --snapshot-update

# Pins the newest versions that pyproject.toml allows. Run the tests before committing them.
constraints:
	rm -rf .venv/newest
	scripts/make-venv .venv/newest
	.venv/newest/bin/pip install --quiet --upgrade --upgrade-strategy eager --editable '.[dev,coverage]'
	{ echo '# The versions that CI and the Make targets install. `make constraints` writes this file.'; \
		.venv/newest/bin/pip freeze --all --exclude pip --exclude-editable; } > $(CONSTRAINTS)
	rm -rf .venv/newest

release: $(READY_DEV) tmux
	PYTHONPATH=tests $(BIN)/python tests/releases/record.py \
		> tests/releases/$$($(BIN)/heeler --version | cut -d' ' -f2).sql

tmux:
	@scripts/install-programs git tmux

test-programs:
	@scripts/install-programs git tmux vim less zsh fish gh sshd=openssh-server $(if $(filter Linux,$(shell uname)),bwrap=bubblewrap)

# Otherwise every worker, and each of the first programs that it starts, compiles the same files.
bytecode: $(READY_DEV)
	$(BIN)/python -m compileall -q -j 0 tui supervisor recovery

agent-clis:
	scripts/install-agents

$(BIN)/pip:
	scripts/make-venv .venv

$(BENCH)/pip $(MEASURED)/bin/pip $(LOWEST)/bin/pip: | $(BIN)/pip
	scripts/make-venv $(@:/bin/pip=)

$(READY): pyproject.toml $(CONSTRAINTS) | $(BIN)/pip
	$(PINNED) $(BIN)/pip install --quiet --editable .
	touch $@

$(READY_DEV): pyproject.toml $(CONSTRAINTS) | $(BIN)/pip
	$(PINNED) $(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(READY)
