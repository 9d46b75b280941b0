"""Transcripts as Claude Code, Codex and Pi store them, and stand-ins for those programs."""

import json
import os
import re
from pathlib import Path


def _write(file, lines, age):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    os.utime(file, (then := 1_700_000_000 - age, then))
    return file


def claude(home, name, folder, prompt, *more, age=0):
    def said(text):
        return {"type": "user", "cwd": str(folder), "message": {"role": "user", "content": text}}

    lines = [{"type": "mode"}, said("<command-name>/model</command-name>"), said(prompt), *more]
    project = re.sub(r"[^A-Za-z0-9]", "-", str(folder))
    return _write(Path(home, "projects", project, f"{name}.jsonl"), lines, age)


def codex(home, name, folder, prompt, *, source="cli", age=0):
    def said(text):
        content = [{"type": "input_text", "text": text}]
        return {"type": "response_item", "payload": {"role": "user", "content": content}}

    meta = {"type": "session_meta", "payload": {"id": name, "cwd": str(folder), "source": source}}
    file = Path(home, "sessions/2026/01/02", f"rollout-2026-01-02T03-04-05-{name}.jsonl")
    return _write(file, [meta, said("<environment_context>…"), said(prompt)], age)


def pi(home, name, folder, prompt, *more, age=0):
    message = {"role": "user", "content": [{"type": "text", "text": prompt}]}
    lines = [{"type": "session", "id": name, "cwd": str(folder)}]
    lines += [{"type": "message", "message": message}, *more]
    project = f"-{str(folder).replace('/', '-')}--"
    return _write(Path(home, "sessions", project, f"2026_{name}.jsonl"), lines, age)


def stand_in(heeler, name="claude"):
    """A program of that name, which shows its arguments and stays."""
    program = heeler.folder / "programs" / name
    program.write_text('#!/bin/sh\necho "given $1 $2"\nexec sleep 600\n')
    program.chmod(0o755)
