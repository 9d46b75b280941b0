"""The supervisor is killed at every boundary of `gc --older-than`. See `tripwire`."""

from pathlib import Path

from support.waiting import until
from support.workload import Workload


def test_no_file_is_left_without_its_record(heeler):
    run = heeler.shell("true", "--profile", "scout", "--wait")
    heeler("shutdown")
    heeler.environment["PYTHONPATH"] = str(Path(__file__).with_name("tripwire"))
    (boundaries := heeler.folder / "boundaries").touch()
    (heeler.folder / "boundaries.only").write_text(r" pruning\.")
    work = Workload(heeler)

    work.insist("gc", "--older-than", "0s", "--yes")

    files = (Path(run["artifact"]), heeler.home.run_folder(run["id"]))
    until(lambda: work.insist("info") and not any(map(Path.exists, files)), "its files to go")
    status = work.insist("status", "--all")
    assert not (status["runs"] or status["warnings"] or work.insist("recover")["residue"])
    for each in ("before history.pruned(", "after history.pruned(", "os.remove", "shutil.rmtree"):
        assert each in boundaries.read_text()
