"""References are filled in once, and in a script their values stay data."""

import random
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heeler.supervisor.workflows import interpolation, scripts
from heeler.supervisor.workflows.interpolation import Reference
from support.properties import made_of, seeded

AWKWARD = [*"$${}.'\"`\\;|&#*()<> \t\na犬", "$(touch ran)", "`touch ran`", "${it.v}", "\nEOF\n"]


def noise(chance, most=8):
    return "".join(chance.choices(AWKWARD, k=chance.randint(0, most)))


def test_escaped_text_and_references_come_back_as_they_were_written():
    chance = random.Random(1)
    for _ in range(3000):
        values = {name: noise(chance) for name in ("v", "long-name", "a.b")}
        written = filled = ""
        for name in chance.choices(list(values), k=chance.randint(0, 3)):
            plain, gap = f"{noise(chance)}-", chance.choice(["", " "])
            written += plain.replace("${", "$${") + f"${{{gap}it.{name}{gap}}}"
            filled += plain + values[name]
        assert interpolation.fill(written, {"it": values}) == filled


def test_any_text_parses_and_is_unchanged_without_a_mark():
    chance = random.Random(2)
    for text in (noise(chance, 20) for _ in range(3000)):
        parts = interpolation.parse(text)
        assert all(isinstance(part, Reference) == at % 2 for at, part in enumerate(parts))
        assert parts == [text] or "${it.v}" in text or "$${" in text or parts[1:]


def test_the_shells_own_forms_stay_and_other_values_are_json():
    text = "${HOME} ${file%.txt} ${A:-b.c} ${{ matrix.os }}"
    assert interpolation.fill(text, {}) == text
    values = {"it": {"a": True, "b": None, "c": ["犬", 1.5]}}
    assert interpolation.fill("${it.a},${it.b},${it.c}", values) == 'true,,["犬", 1.5]'


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ("printf %s ${it.v}", "@"),
        ("printf %s a${it.v}b${params.v}", "a@b@"),
        ('printf %s "it\'s <<EOF ${it.v}"', "it's <<EOF @"),
        ("printf %s '\"$a ${it.v}' ${it.v}", '"$a @@'),
        ("# it's ${it.v}\nprintf %s \\' ${it.v} ${#}", "'@0"),
        ('printf %s "$(printf %s. ${it.v} \'${it.v}\')" "`printf %s. ${it.v}`"', "@.@.@."),
        ("printf %s $(((1 << 2) + 1)) ${it.v}", "5@"),
        ("cat <<EOF\nit's ${it.v}\nEOF\nprintf %s ${it.v}", "it's @\n@"),
        ("cat <<-'EOF' | cat\n\t$a `b` \\ ${it.v}\n\tEOF\nprintf %s '${it.v}'", "$a `b` \\ @\n@"),
        ('case a in a) v=${it.v};; esac; printf %s "$v"', "@"),
        ('printf %s "$(echo a)" $(echo b) ${it.v}', "ab@"),
        ('printf %s "$(case a in a) printf %s. ${it.v};; esac)"', "@."),
        ('printf %s "$(case a in\n(b|c) ;;\n${it.v}x|a) printf %s. ${it.v}\nesac)${it.v}"', "@.@"),
        ('printf %s "$(echo esac case # )\nprintf %s. ${it.v})"', "esac case\n@."),
        ('a=${it.v}.x; printf %s "${a#${it.v}}" ${b:-${it.v}} "${b:-\'${it.v}\'}"', ".x@'@'"),
        (
            'printf %s "${b:-)}" "${b:-"it\'s ${it.v}"}"; : ${c:=${it.v}}; printf %s "$c"',
            ")it's @@",
        ),
        ("cat <<EOF\n$(printf %s. ${it.v}) `printf %s. ${it.v}`\nEOF", "@. @.\n"),
        ("cat <<'THE END!'; cat <<E\\OF\n$a ${it.v}\nTHE END!\n${it.v}`\nEOF", "$a @\n@`\n"),
        ("cat <<EOF\na\\\nEOF\n${it.v}\nEOF", "aEOF\n@\n"),
        ('printf %s "`printf %s. \\"${it.v}\\"`" a#${it.v}', "@.a#@"),
        ("heeler_1=mine; printf %s ${it.v} $heeler_1", "@mine"),
        ("sh -c 'printf %s \"$1\"' sh ${it.v}; env A=${it.v} printenv A", "@@\n"),
    ],
)
def test_a_value_reaches_a_script_whole_and_is_never_run(tmp_path, script, printed):
    chance = random.Random(script)
    assert not scripts.faults(script, lambda _: False)
    for value in (noise(chance) for _ in range(10)):
        filled = scripts.fill(script, {"it": {"v": value}, "params": {"v": value}})
        done = subprocess.run(["sh", "-c", filled], cwd=tmp_path, capture_output=True)
        assert (done.stdout.decode(), done.stderr) == (printed.replace("@", value), b"")
    assert not list(tmp_path.iterdir())


UNSAFE = {
    "as a command": [
        *("@", 'a && "@" b', "if '@'; then :; fi", "echo $( @)", "A=1 @", ">f @", "env A=1 @"),
        *("case a in a) @;; esac", "for a do @; done", "f() { @; }", "cat <<E\n`@`\nE"),
    ],
    "as code": ["eval echo @", "/bin/sh -ec 'echo @'", "sh <<E\n@\nE", 'python3 -c "f(@)"'],
    "arithmetic": ["echo $((@ + 1))", "((@))", "echo ${a:@}", "echo ${a[@]x}", "[[ @ -eq 1 ]]"],
    "backslash": ["echo \\@", 'echo "\\@"'],
    "never closed": ["echo '@", 'echo "$(echo @'],
    "different ways": ["echo $'a@'"],
    "end mark": ["cat <<@\na\n@"],
    "name of a variable": ["echo ${a@}"],
    "split": ["echo ${a:=@}"],
    "too deeply": ["$(" * 5000 + "@"],
}


@pytest.mark.parametrize("why", UNSAFE)
def test_a_place_where_an_item_would_not_stay_data_is_found(why):
    for script in UNSAFE[why]:
        [fault] = scripts.faults(script.replace("@", "${it.v}"), lambda _: False)
        assert fault.startswith("`${it.v}` ") and why in fault, script


def test_a_number_may_be_counted_with_and_a_param_may_be_code():
    assert not scripts.faults("echo $((${it.v} + 1)); eval a${it.v}=1", lambda _: True)
    assert not scripts.faults("sh -c ${params.v}; python x.py -c ${it.v}", lambda _: False)


def test_only_a_param_that_is_a_whole_command_goes_in_as_written():
    scopes = {"params": {"v": "make test"}}
    assert scripts.fill("cd a && ${params.v} -k", scopes) == "cd a && make test -k"
    assert scripts.fill("${params.v}/x", scopes) == "heeler_1='make test'\n\"${heeler_1}\"/x"


# bash is `sh` on macOS.
SHELLS = [["sh"], *([["bash", "--posix"]] if shutil.which("bash") else [])]
IN_WORDS = ["@", "'@'", '"@"', "'\"$('", '"\')"', "\\'", "a#", "${u:-@}", '"${u:-@}"', '"${u#@}"']
AROUND_COMMANDS = [
    *("case a in a) %s;; esac", "case a in (b|c) ;; *) %s\nesac", "if :; then %s; fi", "{ %s; }"),
    *("for i in case; do %s; done", "( %s )", "# it's (@\n%s", ": esac $((1 << 2)); %s"),
    *("f() { %s; }; f", "cat <<'E' && :\n\"$a @\nE\n%s", "cat <<-E\n\t'@\n\tE\n%s", "v=@; %s"),
]
AROUND_OUTPUT = [
    'printf %%s. "$( %s )"',
    'printf %%s. "${u:-"$( %s )"}"@',
    'v=$( %s ); printf %%s. "$v"',
]
SCRIPTS = st.recursive(
    made_of(*IN_WORDS, least=1, most=3).map("printf %s. {}".format),
    lambda inner: st.builds(
        str.__mod__, st.sampled_from(AROUND_COMMANDS + AROUND_OUTPUT * 3), inner
    ),
    max_leaves=4,
)


@seeded(120)
@given(SCRIPTS, made_of(*AWKWARD, "  *"))
def test_any_value_stands_in_any_script_as_a_plain_word_would(tmp_path, script, value):
    def printed(shell, text):
        done = subprocess.run([*shell, "-c", text], cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout

    template, value = script.replace("@", "${it.v}"), f"{value}  *"
    (tmp_path / "a file").touch()
    assert not scripts.faults(template, lambda _: False)
    for shell in SHELLS:
        code, plainly = printed(shell, script.replace("@", "WORD"))
        filled = scripts.fill(template, {"it": {"v": value}})
        assert printed(shell, filled) == (code, plainly.replace("WORD", value))


@seeded(300)
@given(
    made_of(
        *AWKWARD,
        "${it.v}",
        "$(",
        "$((",
        "))",
        "$$",
        "${a",
        "<<",
        "<<'E'",
        "E",
        "case ",
        " in ",
        "esac",
        ";;",
        most=20,
    )
)
def test_any_text_is_read_as_some_script(script):
    if all(each == ("it", "v") for each in interpolation.references(script)):
        faults = scripts.faults(script, lambda _: False)
        assert all(fault.startswith("`${it.v}` ") for fault in faults)
        assert scripts.fill(script, {"it": {"v": "VALUE"}}).count("VALUE") <= 1
