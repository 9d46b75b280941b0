import json
from textwrap import dedent

import pytest

from heeler.recovery.errors import BadInput, Refused
from heeler.supervisor.config import Config, Limits, Profile
from heeler.supervisor.plans import planfile

CLEAN = """\
name: checkout
parallel: 2
steps:
  - name: a
    prompt: |
      Add the café.
      Keep it small.
    verify: [make test]
    workspace: scratch
  - name: b
    needs: [a]
    gate: human
"""


def read(source, file="plan.yaml", **config):
    data = source if isinstance(source, bytes) else dedent(source).encode()
    return planfile.read(file, data, Config(**config))


def problems(source, **config):
    with pytest.raises(BadInput) as refusal:
        read(source, **config)
    return list(refusal.value.problems)


def one_step(*lines):
    return "steps:\n  - name: a\n" + "".join(f"    {line}\n" for line in lines)


def test_a_clean_file():
    plan = read(CLEAN)
    a, b = plan.steps
    assert (plan.name, plan.parallel, plan.base) == ("checkout", 2, None)
    assert (a.kind, a.text) == ("prompt", "Add the café.\nKeep it small.\n")
    assert (a.verify, a.workspace, a.profile) == (("make test",), "scratch", "worker")
    assert (b.kind, b.needs) == ("gate", ("a",))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("name: checkout", "\ufeffname: checkout"),
        ("name: checkout", "---\n# A comment.\nname: checkout  # Another."),
        ("human\n", "Human\n---\n"),
        ("needs: [a]", "needs: a"),
        ("needs: [a]", "needs: [a, ' a']"),
        ("[make test]", "make test"),
        ("scratch", "Scratch"),
        ("parallel: 2", "parallel: '2'"),
    ],
)
def test_another_way_to_write_it_gives_the_same_plan(old, new):
    assert read(CLEAN.replace(old, new).encode()) == read(CLEAN)


@pytest.mark.parametrize("name", ["1", "no", "1.10", "007", "1e3", "12:30", "2026-01-01"])
def test_a_name_is_never_taken_for_a_number_or_a_truth_value(name):
    plan = read(f"""
        name: {name}
        steps:
          - {{name: {name}, run: true}}
          - {{name: b, run: true, needs: [{name}]}}
    """)
    assert (plan.name, plan.steps[0].name, plan.steps[1].needs) == (name, name, (name,))
    assert plan.steps[0].text == "true"


@pytest.mark.parametrize("options", [{}, {"indent": "\t"}, {"ensure_ascii": False, "indent": 2}])
def test_json_keeps_its_text_exactly(options):
    prompt = '👨‍💻 \\ud83d\\udc68 "q" #1 a: b\n\t/ \x1b \x7f \x85 \u2028  x \ufeff'
    source = json.dumps({"steps": [{"name": "a", "prompt": prompt}]}, **options)
    assert read(source.encode()).steps[0].text == prompt


def test_the_name_defaults_to_the_files():
    source = one_step("run: make")
    assert read(source, "plans/nightly.plan.yaml").name == "nightly"
    assert read(source, "-").name == "plan"


def test_steps_keep_their_written_order_but_follow_their_blockers():
    plan = read("""
        steps:
          - {name: c, run: x, needs: b}
          - {name: b, run: x}
          - {name: a, run: x}
    """)
    assert [step.name for step in plan.steps] == ["b", "c", "a"]


def test_steps_share_keys_through_anchors():
    plan = read("""
        steps:
          - &check {name: a, run: make, workspace: "dir:web"}
          - {<<: *check, name: b}
    """)
    assert [(step.name, step.text, step.dir) for step in plan.steps] == [
        ("a", "make", "web"),
        ("b", "make", "web"),
    ]


def test_the_plans_agent_and_model_are_defaults_that_go_together():
    profiles = Config().profiles | {"own": Profile(agent="shell")}
    source = """
        agent: demo
        model: big
        steps:
          - {name: plain, prompt: x}
          - {name: model, prompt: x, model: small}
          - {name: agent, prompt: x, agent: shell}
          - {name: profile, prompt: x, profile: own}
          - {name: script, run: x}
    """
    assert {
        step.name: (step.agent, step.model) for step in read(source, profiles=profiles).steps
    } == {
        "plain": ("demo", "big"),
        "model": ("demo", "small"),
        "agent": ("shell", None),
        "profile": (None, None),
        "script": ("shell", None),
    }


def test_every_problem_is_listed_with_its_line_and_the_nearest_match():
    found = problems("""\
        paralel: 2
        steps:
          - name: schema
            prompt: x
            verfy: make
          - name: client
            run: x
            needs:
              - schema
              - shcema
          - name: schema
            gate: robot
          - name: a/b
            prompt: x
            run: y
          - prompt: ""
          - name: idle
            agent: dmeo
          - just words
    """)
    assert found == [
        (1, "Unknown key `paralel`. Did you mean `parallel`?"),
        (5, "Unknown key `verfy`. Did you mean `verify`?"),
        (10, "There is no step `shcema`. Did you mean `schema`?"),
        (11, "`schema` is a duplicate of the step on line 3."),
        (12, "Unknown gate `robot`. Use one of: human."),
        (13, "A name is one line of at most 100 characters, without `/`."),
        (15, "A step is one thing, but this has prompt and run."),
        (16, "This step needs a `name`."),
        (16, "`prompt` is empty."),
        (17, "This step needs one of `prompt`, `run`, `goal`, `gate` and `text`."),
        (18, "Unknown agent `dmeo`. Did you mean `demo`?"),
        (19, "A step is a mapping with a `name`."),
    ]


def test_each_cycle_is_spelled_out():
    found = problems("""\
        steps:
          - {name: a, run: x, needs: c}
          - {name: b, run: x, needs: a}
          - {name: c, run: x, needs: b}
          - {name: d, run: x, needs: [a, d]}
    """)
    assert found == [
        (2, "A cycle, each needing the next: a -> c -> b -> a."),
        (5, "A cycle, each needing the next: d -> d."),
    ]


@pytest.mark.parametrize(
    ("lines", "line", "words"),
    [
        (["gate: human", "verify: make"], 4, "`verify` means nothing for a `gate` step"),
        (["run: x", "model: big"], 4, "`model` means nothing for a `run` step"),
        (["run: x", "run: y"], 4, "`run` is already given on line 3"),
        (["run: x", "workspace: 'dir:'"], 4, "`dir:` needs a path"),
        (["run: x", "workspace: scrach"], 4, "Did you mean `scratch`?"),
        (["run: [ -f x ]"], 3, "Put quotes around it"),
        (["run: ! grep x y"], 3, "Put quotes around the value"),
        (["prompt: Note: this"], 3, "Put quotes around a value that has `: `"),
        (["run: x", "verify:", "  - echo a: b"], 5, "Put quotes around one that has `: `"),
        (["run: x", "\tverify: y"], 4, "spaces, not tabs"),
        (["run: *x"], 3, "has no anchor"),
        (["run: x\x07"], 3, "control character"),
        (["run: x", r'verify: "make\0"'], 4, "NUL"),
        (["prompt: Fix bug #12, and test it."], 3, "`#12,` begins a comment"),
        (["prompt: Make it", "  blue, as in #00f."], 4, "`#00f.` begins a comment"),
    ],
)
def test_a_slip_is_refused_with_its_cause(lines, line, words):
    [(found_line, message)] = problems(one_step(*lines))
    assert words in message
    assert found_line == line


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("'Fix é #12' #note", "Fix é #12"),
        ("Fix é bug#12  # note", "Fix é bug#12"),
        ("Fix é\n    #verify: make", "Fix é"),
        ("|\n      Fix é #12", "Fix é #12\n"),
    ],
)
def test_a_plain_comment_or_a_quoted_hash_is_no_slip(written, meant):
    assert read(one_step(f"prompt: {written}")).steps[0].text == meant


@pytest.mark.parametrize("source", ["", "# Nothing.", "- a", "words", "steps: []", "steps: {a: b}"])
def test_a_file_without_steps_is_refused(source):
    [(line, message)] = problems(source)
    assert line == 1
    assert "`steps`" in message


def test_a_file_in_another_encoding_is_refused_with_its_line():
    with pytest.raises(BadInput, match=r"plan\.yaml:6: this is not UTF-8"):
        read(CLEAN.encode("cp1252"))


@pytest.mark.parametrize("holder", ["[{}]", "{{<<: [{}]}}"], ids=["lists", "merges"])
def test_an_alias_bomb_is_refused(holder):
    levels = [f"k{n}: &k{n} " + holder.format(f"*k{n - 1}, " * 9) for n in range(1, 40)]
    [(_, message)] = problems("\n".join(["k0: &k0 {a: b}", *levels]))
    assert "With its aliases, the file is over the limit" in message


@pytest.mark.parametrize("opening", ["[", "{a: ", "- "])
def test_deep_nesting_is_refused(opening):
    assert problems(opening * 30) == [(1, "This is nested deeper than the limit of 20 levels.")]
    [(_, message)] = problems(opening * 500_000)
    assert "nest" in message


def test_each_limit_is_named():
    with pytest.raises(Refused) as refusal:
        read(b"#" * (5 * 2**20 + 1))
    assert "limits.plan_file_bytes" in refusal.value.next
    with pytest.raises(Refused) as refusal:
        read(CLEAN, limits=Limits(plan_steps=1))
    assert "limits.plan_steps" in refusal.value.next
    [(_, message)] = problems(CLEAN, limits=Limits(prompt_bytes=10))
    assert "limits.prompt_bytes" in message


def test_the_longest_chain_that_is_allowed():
    steps = [{"name": f"s{n}", "run": "x", "needs": [f"s{n + 1}"]} for n in range(9_999)]
    plan = read(json.dumps({"steps": [*steps, {"name": "s9999", "run": "x"}]}).encode())
    assert [step.name for step in plan.steps] == [f"s{n}" for n in reversed(range(10_000))]
