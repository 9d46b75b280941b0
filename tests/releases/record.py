"""Makes a database with every kind of record, and prints it as SQL for `test_stored.py`."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from heeler import supervisor
from support import puppets, workflows
from support.heeler import Heeler
from support.puppets import Puppet
from support.repos import commits
from support.stages import Job


def fill(heeler):
    puppets.install(heeler)
    heeler.run_plan(
        {"name": "api", "run": commits("api"), "verify": "echo checked"},
        {"name": "web", "run": "exit 3"},
        {"name": "ok", "needs": "web", "gate": "human"},
        {"name": "docs", "text": "Write them.", "touches": "docs/"},
        name="shop",
        code=5,
    )
    heeler("step", "claim", "shop/docs", "--as", "writer")
    heeler("message", "send", "shop/docs", "Keep them short.")
    heeler("plan", "land", "shop", "--partial")
    workflows.run(heeler, workflows.source("scan", "one"), workflows.fan_out())
    Job(heeler).through("deliver")
    lead = Puppet.start(heeler, "--profile", "lead", "--name", "lead")
    child = Puppet(heeler, lead("start", "--profile", "scout", "--name", "scout", "Look."))
    child.answer("Found it.")
    child.until(delivery="delivered")
    heeler.agent("spender", "heeler report --tokens 1500 --usd 1.5; exec sleep 600")
    costly = {"name": "costly", "prompt": "Spend.", "agent": "spender", "budget": {"usd": 1}}
    heeler.run_plan(costly, name="capped", sandbox=True, code=None)
    heeler("shutdown")


with tempfile.TemporaryDirectory() as folder:
    heeler = Heeler(Path(folder).resolve())
    try:
        fill(heeler)
    finally:
        heeler.close()
    with closing(sqlite3.connect(heeler.home.database)) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        dump = "\n".join([*database.iterdump(), f"PRAGMA user_version = {version};"])
    source = str(Path(supervisor.__file__).parent)
    print(dump.replace(str(heeler.folder), "/FOLDER").replace(source, "/SOURCE"))
