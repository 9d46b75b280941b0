"""Each real CLI as a parent. What counts is what its model was sent."""

import json
import re

import pytest

from heeler.supervisor.agents.catalog import CODING_AGENTS
from support.model import Call, Fail, Hold, Say, Shell
from support.real_agents import MODELS, escape_in, needs_permission, until_tools_connect, yes
from support.terminal import Terminal
from support.tools import until_awaited

pytestmark = pytest.mark.agents

RESULT = "<subagent_result receipt="
FINDING = "The key is under the mat."
ASKS = {
    "gemini": ["--approval-mode", "default"],
    "claude": ["--permission-mode", "default"],
    "codex": ["--sandbox", "workspace-write", "--ask-for-approval", "on-request"],
    "opencode": [],
}
# Pi asks nothing by itself. People add that with an extension.
PI_ASKS = """
export default (pi) => pi.on("tool_call", async ({ toolName }, ctx) => {
  if (toolName === "write" && !(await ctx.ui.confirm("Write outside?", ""))) return { block: true };
});
"""


def tool(name, **arguments):
    return Call(f"subagent_{name}", arguments, server="heeler")


class Family:
    """A parent, and a subagent that gives its result when the test says so."""

    def __init__(self, cli, heeler, script, model):
        self.cli, self.heeler, self.script, self.model = cli, heeler, script, model
        self._latch = heeler.latch("child")
        heeler.agent(
            "child", f"{self._latch.script}; heeler report --result '{FINDING}'; sleep 999"
        )
        script.on(RESULT, Say("Thank you."))

    def delegation(self, **options):
        return tool("start", profile="scout", agent="child", task="Find the key.", **options)

    def begin(self, *replies, **options):
        self.script.on("DELEGATE", self.delegation(**options), *replies)
        self.parent = self.heeler("start", "--agent", self.cli, "--profile", "lead", "DELEGATE")
        self.find_child()

    def find_child(self):
        self._latch.reached()
        [self.child] = [run for run in self.heeler("status")["runs"] if run["agent"] == "child"]

    def child_answers(self):
        self._latch.open()
        self.heeler.until_run(self.child, outcome="ok")

    def told_once(self):
        """It is told, settles, and so ends its subagent. A last turn would show a late repeat."""
        self.model.wait_for(lambda request: request.count(FINDING))
        self.heeler.until_run(self.child, state="closed")
        # A subagent that was an orphan has closed before its parent's turn is over.
        self.heeler.until_run(self.parent, state="idle", outcome="ok")
        self.heeler("send", self.parent["id"], "ANYTHING else?", "--wait")
        last = self.model.wait_for(lambda request: "ANYTHING" in request.prompt)
        assert last.count(FINDING) == 1
        return last


@pytest.fixture
def family(cli, heeler, script, model):
    return Family(cli, heeler, script, model)


@pytest.mark.as_installed
@pytest.mark.thorough(but="claude codex pi gemini")
def test_a_result_wakes_an_idle_parent_once_and_leaves_its_draft_alone(family, heeler):
    family.begin(Say("I have asked."))
    heeler.until_run(family.parent, state="idle", result="I have asked.")
    assert heeler("status", family.child["id"])["parent"] == family.parent["id"]
    heeler.type(family.parent, "my half-typed thou")

    family.child_answers()

    last = family.told_once()
    assert family.model.requests[0].offered("subagent_start", "heeler")
    assert last.count(RESULT) == last.count(family.child["artifact"] + '">') == 1
    assert last.count("half-typed") == 0
    heeler.press(family.parent, "-l", "ght")
    heeler.until_screen(family.parent, "my half-typed thought")


@pytest.mark.thorough(but="claude codex pi")
def test_a_result_that_comes_in_the_middle_of_a_turn_arrives_once(family, model):
    thinking = Hold(Shell("echo still here"))
    family.begin(thinking)
    model.wait_for(lambda request: request.tool_result)

    family.child_answers()
    family.heeler.until_run(family.child, delivery="sent")
    thinking.release()

    assert family.told_once().count(RESULT) == 1


@pytest.mark.thorough(but="claude")
def test_a_result_leaves_an_open_dialog_alone(cli, family, heeler, user):
    (extension := user.home / "asks.ts").write_text(PI_ASKS)
    heeler.environment["OPENCODE_CONFIG_CONTENT"] = '{"permission": {"external_directory": "ask"}}'
    arguments = json.dumps(ASKS.get(cli, ["--extension", str(extension)]))
    heeler.configure(f'[profiles.lead]\naccess = "lead"\nargs = {arguments}')
    outside = heeler.folder / "outside"
    family.begin(needs_permission(cli, outside))
    heeler.until_run(family.parent, state="blocked")

    family.child_answers()
    heeler.until_run(family.child, delivery="sent")

    heeler.until_screen(family.parent, yes(cli))
    assert heeler("status", family.parent["id"])["state"] == "blocked"
    assert not outside.exists()
    heeler.press_until(family.parent, "Enter", outside.exists)
    assert family.told_once().count(RESULT) == 1


@pytest.mark.thorough(but="codex")
def test_a_result_arrives_after_an_api_error(family, heeler):
    family.begin(Fail(400, "out of biscuits"))
    heeler.until_run(family.parent, outcome="failed")
    family.child_answers()
    assert family.told_once().count(RESULT) == 1


@pytest.mark.thorough(but="pi")
def test_a_wait_outlasts_its_supervisor_and_no_message_repeats_its_result(family, heeler):
    family.begin(tool("status"), Say("I have it."), wait=True)
    until_awaited(heeler, family.child["id"])
    heeler.kill_supervisor()
    family.child_answers()
    last = family.told_once()
    assert (last.count(RESULT), last.count('"runs"')) == (0, 1)


@pytest.mark.thorough(but="claude")
def test_esc_ends_a_wait_and_the_result_comes_as_a_message(family, heeler):
    family.begin(wait=True)
    escape_in(heeler, family.parent)
    heeler.until_run(family.parent, state="idle", outcome="aborted")

    family.child_answers()

    assert family.told_once().count(RESULT) == 1


@pytest.mark.thorough(but="codex")
def test_a_parent_follows_up_with_a_subagent_of_another_kind(cli, heeler, script, model):
    names = [agent.name for agent in CODING_AGENTS]
    other = names[names.index(cli) - 1]
    script.on("LOOK", Say("First finding."))
    script.on("DEEPER", Say("Second finding."))
    script.on("DELEGATE", tool("start", profile="worker", agent=other, task="LOOK around"))

    def follow_up(request):
        return tool("send", id=re.findall(r' run="(\w+)"', request.prompt)[-1], message="DEEPER")

    script.on("First finding.\n</subagent_result>", follow_up)
    script.on("Second finding.\n</subagent_result>", Say("Enough."))

    parent = heeler("start", "--agent", cli, "--profile", "lead", "DELEGATE")

    last = model.wait_for(lambda request: request.count("Second finding."))
    [child] = [run for run in heeler("status", "--all")["runs"] if run["id"] != parent["id"]]
    heeler.until_run(child, state="closed", turn=2)
    assert (last.cli, last.count("First finding."), last.count("Second finding.")) == (cli, 1, 1)
    assert last.count(f'branch="{child["branch"]}"') == 2
    deeper = model.wait_for(lambda request: "DEEPER" in request.prompt)
    assert (deeper.cli, deeper.count("LOOK around")) == (other, 1)


@pytest.mark.thorough(but="pi")
def test_a_revived_parent_gets_the_result_that_it_missed_and_a_catalog(family, heeler):
    family.begin(Say("I have asked."))
    parent = heeler.until_run(family.parent, state="idle", result="I have asked.")
    heeler.until_saved(parent, "I have asked.")
    heeler.tmux("kill-window", "-t", parent["window"])
    heeler.until_run(parent, state="lost")
    family.child_answers()

    family.parent = heeler("revive", parent["id"])

    assert family.told_once().count(RESULT) == 1
    reminded = family.model.wait_for(lambda request: request.count("<subagent_catalog>"))
    assert reminded.count(f"turns ended): {family.child['artifact']}")


@pytest.mark.as_installed
def test_an_agent_that_the_user_starts_is_a_parent_once_integrated(cli, family, heeler, script):
    if cli == "gemini":
        pytest.skip("No message can reach it. test_gemini.py shows how it gets a result.")
    heeler("integrate", cli, "--yes")
    script.on("DELEGATE", family.delegation(), Say("I have asked."))

    with Terminal([cli], cwd=heeler.repo, env=heeler.environment, size=(160, 40)) as terminal:
        terminal.see({"claude": "❯", "codex": MODELS[cli].upper()}.get(cli, MODELS[cli]))
        until_tools_connect(heeler)
        terminal.type("DELEGATE")
        terminal.see("DELEGATE")
        terminal.press("Enter")
        family.find_child()
        terminal.see("I have asked.")
        family.child_answers()
        terminal.see("Thank you.")
        heeler.until_run(family.child, state="closed")

    assert family.model.requests[-1].count(FINDING) == 1
    assert heeler("integrate", cli, "--yes")["changed"] == []
    assert heeler("integrate", cli, "--remove", "--yes")["changed"]
    assert heeler("integrate", cli, "--remove", "--yes")["changed"] == []
