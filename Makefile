# Every target sets up what it needs.
BIN := .venv/bin
BENCH := .venv/bench/bin
READY := .venv/ready
READY_DEV := .venv/ready-dev

.PHONY: demo test test-agents chaos bench lint format docs snapshots release tmux

demo: $(READY) tmux
	$(BIN)/heeler demo

test: $(READY_DEV) tmux
	scripts/install-programs vim less zsh fish
	$(BIN)/pytest -n auto --maxprocesses 8

test-agents: $(READY_DEV) tmux
	scripts/install-agents
	scripts/loopback-only $(BIN)/pytest -m agents -n 2 tests/agents

chaos: $(READY_DEV) tmux
	CHAOS_KILLS=$${CHAOS_KILLS:-500} $(BIN)/pytest --capture=no tests/crashes/test_chaos.py

# An editable install slows every start of Python, which would flatter the ratios.
bench: $(BENCH)/pip tmux
	rm -rf build
	$(BENCH)/pip install --quiet .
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

release: $(READY_DEV) tmux
	PYTHONPATH=tests $(BIN)/python tests/releases/record.py \
		> tests/releases/$$($(BIN)/heeler --version | cut -d' ' -f2).sql

tmux:
	@scripts/install-programs git tmux

$(BIN)/pip:
	scripts/make-venv .venv

$(BENCH)/pip: | $(BIN)/pip
	scripts/make-venv .venv/bench

$(READY): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(READY_DEV): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(READY)
