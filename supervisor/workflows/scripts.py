"""Fills in a shell script so that values stay data, and finds the places where they could not.

No quoting is right in every part of a script, so each value goes into a variable at the top, and
only the variable's name goes where the reference stood. Reading the script merely chooses the
quotes around that name: were it misread, a value would come out wrong, but still not be run.
"""

import re
import shlex
from collections.abc import Callable, Iterator
from itertools import dropwhile, pairwise

from . import interpolation
from .interpolation import PARAMS, Reference, Scopes
from .shell_syntax import HOLE, Command, Hole, Quoting, Script, Word

_FORMS = {Quoting.NONE: '"${%s}"', Quoting.SINGLE: "'\"${%s}\"'", Quoting.DOUBLE: "${%s}"}
_ASSIGNMENT = re.compile(r"\w+=")
_WRAPPERS = {"exec", "command", "env", "nohup", "time", "nice", "sudo", "xargs"}
_SHELL = r"(?:ba|da|z|k)?sh"
# Each program that takes code as an argument, with the option before that.
_INTERPRETERS = {_SHELL: r"-[a-z]*c[a-z]*", r"python[\d.]*": "-c", "perl|ruby|node": r"-[a-z]*e"}
_COMPARISONS = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}
_NUMBER_NEEDED = "is in arithmetic, which could run it. It must be of the type `integer`"


def fill(script: str, scopes: Scopes) -> str:
    """A param that is a whole command is the operator's own, and goes in as it is written."""
    text, references = _with_holes(script)
    if not references:
        return text
    read, prefix = Script(text), "heeler_"
    while re.search(rf"\b{prefix}\d", text):
        prefix += "_"
    for place, new in sorted(read.edits, key=lambda edit: -edit[0].start):
        text = text[: place.start] + new + text[place.stop :]
    whole_commands = {id(hole) for command in read.commands for hole in _whole_command(command)}
    variables: dict[Reference, str] = {}
    first, *others = text.split(HOLE)
    filled = [first]
    for reference, hole, after in zip(references, read.holes, others, strict=True):
        if reference.scope == PARAMS and id(hole) in whole_commands:
            filled += [reference.value(scopes), after]
        else:
            name = variables.setdefault(reference, f"{prefix}{len(variables) + 1}")
            filled += [_FORMS[hole.quoting] % name, after]
    top = (f"{name}={shlex.quote(each.value(scopes))}\n" for each, name in variables.items())
    return "".join([*top, *filled])


def faults(script: str, is_number: Callable[[Reference], bool]) -> list[str]:
    """A sentence for each reference whose value would not stay data."""
    text, references = _with_holes(script)
    if not references:
        return []
    try:
        read = Script(text)
    except RecursionError:
        return [f"`{references[0]}` is in a script that is nested too deeply to be read."]
    named = {id(hole): each for hole, each in zip(read.holes, references, strict=True)}
    found = [(hole, hole.trouble) for hole in read.holes if hole.trouble]
    counted = [hole for hole in read.holes if hole.counted]
    for command in read.commands:
        words = _program_and_arguments(command)
        texts = [word.text for word in words]
        if texts[:1] == ["let"] or (texts[:1] == ["[["] and _COMPARISONS & {*texts}):
            counted += (hole for word in words for hole in word.holes)
        if texts[:1] != [":"]:
            split = (hole for word in words for hole in word.holes if hole.splits)
            found += ((hole, "would be split. Put double quotes around ${…}") for hole in split)
        for hole in words[0].holes[:1] if words and re.match(f"[\"']*{HOLE}", texts[0]) else ():
            if named[id(hole)].scope != PARAMS:
                found.append((hole, "is data, and cannot be run as a command"))
        for hole in _run_as_code(words, command):
            if named[id(hole)].scope != PARAMS and not is_number(named[id(hole)]):
                advice = "Pass it as an argument, or in a variable"
                found.append((hole, f"is data, which `{texts[0]}` would run as code. {advice}"))
    found += ((hole, _NUMBER_NEEDED) for hole in counted if not is_number(named[id(hole)]))
    return list(dict.fromkeys(f"`{named[id(hole)]}` {why}." for hole, why in found))


def _with_holes(script: str) -> tuple[str, list[Reference]]:
    parts = interpolation.parse(script)
    text = "".join(part if isinstance(part, str) else HOLE for part in parts)
    return text, [part for part in parts if isinstance(part, Reference)]


def _whole_command(command: Command) -> list[Hole]:
    first = next((word for word in command.words if word.text != "exec"), None)
    return first.holes if first and first.text == HOLE else []


def _program_and_arguments(command: Command) -> list[Word]:
    """Less the assignments before them, and programs such as `env` that only start another."""

    def comes_before(word: Word) -> bool:
        return word.text in _WRAPPERS or bool(_ASSIGNMENT.match(word.text))

    return list(dropwhile(comes_before, command.words))


def _run_as_code(words: list[Word], command: Command) -> Iterator[Hole]:
    program = words[0].text.rpartition("/")[2] if words else ""
    for word in words[1:] if program == "eval" else words[1:2] if program == "trap" else ():
        yield from word.holes
    if re.fullmatch(_SHELL, program) and all(word.text.startswith("-") for word in words[1:]):
        yield from command.input
    for name, option in _INTERPRETERS.items():
        for before, word in pairwise(words[1:]) if re.fullmatch(name, program) else ():
            if re.fullmatch(option, before.text):
                yield from word.holes
                break
            if not before.text.startswith("-"):
                break  # That is its script, and the rest are the script's own arguments.
