"""What people read from the commands on residue, the trash and agents."""


def test_the_trash_and_its_help_lead_to_restore(heeler):
    run = heeler.shell("echo KEY=1 >.env", "--wait")
    for command in ("trash", "gc"):
        said = heeler.cli(command).stdout
        assert run["id"] in said and "heeler trash restore RUN" in said
    assert "restore" in heeler.cli("trash", "--help").stdout.partition("Commands:")[2]


def test_doctor_says_what_to_do_about_residue_and_about_having_no_agent(heeler):
    heeler.shell("echo x >draft", "--wait")
    said = heeler.cli("doctor").stdout
    assert "!  residue        1 retained. `heeler recover` lists it." in said
    assert "-  default agent  None. Install claude, codex, pi," in said
    assert "✓  git" in said and "-  codex" in said


def test_integrate_changes_nothing_without_a_yes(heeler):
    file = heeler.folder / "user/.pi/agent/extensions/heeler.ts"
    for answer in ("", "n\n"):
        refused = heeler.cli("integrate", "pi", input=answer, code=3)
        assert str(file) in refused.stdout and not file.exists()
        assert "Nothing was changed." in refused.stderr.splitlines()
    heeler.cli("integrate", "pi", input="y\n")
    assert file.exists()
    heeler.cli("integrate", "pi", "--remove", "--yes")
    assert not file.exists()
