"""`heeler init` proposes a `.heeler.toml`, and writes it only on a yes."""

import os
import tomllib

import pytest

from heeler.recovery.errors import Refused
from heeler.supervisor.api import operations
from heeler.supervisor.api.client import Client
from heeler.supervisor.api.wire import UNCONFIRMED
from heeler.tui.cli.dispatch import printed_by
from support.repos import commit, git
from support.terminal import open_heeler

VENV = "python3 -m venv .venv && . .venv/bin/activate"
PACKAGE = "[project]\nname = 'shop'\n[project.optional-dependencies]\ntest = []\ngpu = []\n"


def test_each_lock_file_gives_its_command_from_its_own_folder(heeler):
    expected = {
        ".gitmodules": "git submodule update --init --recursive",
        "pyproject.toml": f"{VENV} && pip install -e '.[test]'",
        "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
        "a b/package-lock.json": "cd './a b' && npm ci",
        "berry/yarn.lock": "cd ./berry && yarn install --immutable",
        "bun/bun.lockb": "cd ./bun && bun install --frozen-lockfile",
        "go/go.sum": "cd ./go && go mod download",
        "moved/package-lock.json": "cd ./moved && npm ci",
        "pdm/pdm.lock": f"cd ./pdm && {VENV} && pdm sync",
        "php/composer.lock": "cd ./php && composer install --no-interaction",
        "pip/requirements.txt": f"cd ./pip && {VENV} && pip install -r requirements.txt",
        "pipenv/Pipfile.lock": f"cd ./pipenv && {VENV} && pipenv sync --dev",
        "poetry/poetry.lock": f"cd ./poetry && {VENV} && poetry install",
        "ruby/Gemfile.lock": "cd ./ruby && bundle install",
        "rust/Cargo.lock": "cd ./rust && cargo fetch --locked",
        "uv/uv.lock": "cd ./uv && uv sync --frozen",
        "yarn/yarn.lock": "cd ./yarn && yarn install --frozen-lockfile",
    }
    passed_over = ("package.json", "member/package.json", "moved/yarn.lock", "uv/requirements.txt")
    files = dict.fromkeys((*expected, *passed_over, "tests/fixtures/yarn.lock"), "")
    files |= {
        ".gitignore": ".venv/\n",
        "pyproject.toml": PACKAGE,
        "berry/yarn.lock": "# Generated.\n__metadata:\n",
        "moved/package.json": '{"packageManager": "npm@10.0.0"}',
    }
    commit(heeler.repo, files)

    proposal = heeler("init", cwd=heeler.repo / "go")

    assert proposal["setup"] == list(expected.values())
    assert tomllib.loads(proposal["content"])["worktree"]["setup"] == proposal["setup"]
    assert "submodules" in proposal["warnings"][0]
    assert not proposal["written"] and git(heeler.repo, "status", "--porcelain") == ""


def test_what_it_writes_sets_a_worktree_up_and_is_never_overwritten(heeler):
    ignored = ".env*\n!.env.example\nnode_modules/\n"
    commit(heeler.repo, {".gitignore": ignored, "app/[id]/.env.example": "", "pyproject.toml": ""})
    (heeler.repo / "node_modules").mkdir()
    for name in (".env", "app/[id]/.env.local", "node_modules/.env", "../outside"):
        (heeler.repo / name).write_text("KEY=1\n")
    (heeler.repo / ".env.shared").symlink_to("../outside")
    file = heeler.repo / ".heeler.toml"

    assert "Nothing was written" in heeler.cli("init", input="y\n").stdout and not file.exists()
    written = heeler("init", "--yes")

    assert (written["copy"], written["setup"]) == ([".env", "app/[id]/.env.local"], [])
    assert file.read_text() == written["content"] and "heeler trust" in written["next"]
    assert heeler.shell("cat .env app/*/.env.local", "--wait")["result"].split() == ["KEY=1"] * 2

    file.write_text("# Mine.\n")
    assert heeler("init")["exists"]
    assert heeler.error("init", "--yes", code=3)["code"] == "file_exists"
    assert file.read_text() == "# Mine.\n"
    assert heeler.error("init", cwd=heeler.folder, code=2)["code"] == "no_repository"


def test_in_a_terminal_it_shows_the_proposal_and_asks(heeler):
    commit(heeler.repo, {"Cargo.lock": ""})
    heeler("info")
    with open_heeler(heeler, "init") as terminal:
        terminal.see("cargo fetch", "[y/N]")
        assert not (heeler.repo / ".heeler.toml").exists()
        terminal.type("y\r")
        terminal.see("Wrote")
    assert "cargo fetch" in (heeler.repo / ".heeler.toml").read_text()


def test_the_palette_asks_too(heeler, monkeypatch):
    heeler("info")
    monkeypatch.setattr(os, "environ", heeler.environment)
    client = Client(heeler.home, heeler.repo)
    with pytest.raises(Refused, match=r"(?s)\[worktree\].*Write this to") as question:
        printed_by(client, operations.Init())
    assert question.value.code == UNCONFIRMED
    assert "heeler trust" in printed_by(client, operations.Init(yes=True))
    assert (heeler.repo / ".heeler.toml").exists()
