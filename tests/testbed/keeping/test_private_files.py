"""What identifies people can be read by its owner alone, and is kept out of git and datasets."""

import shutil

from analysis import read_dataset
from testbed import load_viewers
from tests.files import contents, mode, seen_by_git
from tests.studies import write_study

PUBLIC = {".gitignore", "study.toml", "videos.csv", "related.csv", "cached.txt"}


def apart_from_versions(names):
    return {name for name in names if not name.startswith("versions/")}


def test_a_studys_secrets_and_private_results_are_private(tmp_path, live_study, qosrec):
    study = live_study(tmp_path / "study")
    qosrec("password", study, "--password", "long enough to do")
    qosrec("payments", study, "--out", study / "pay [final].csv")
    qosrec("backup", study, "--out", study / "backup.zip")
    qosrec("export", study, "--include-private", "--out", study / "data")
    names = ["secret.key", "dashboard.password", "study.db", "pay [final].csv", "backup.zip"]
    files = [*(study / name for name in names), *(study / "data").glob("[!.]*")]
    assert {mode(file) for file in files} == {0o600}
    assert mode(study / "data") == 0o700
    seen = {name for name in seen_by_git(study) if not name.endswith((".qosrec", "/.gitignore"))}
    assert apart_from_versions(seen) == PUBLIC


def test_a_default_export_can_be_shared_where_a_private_one_was(tmp_path, live_study, qosrec):
    study, out = live_study(tmp_path / "study"), tmp_path / "data"
    for file_format in ("parquet", "csv"):
        qosrec("export", study, "--include-private", "--format", file_format, "--out", out)
    qosrec("export", study, "--out", out)
    assert {mode(file) for file in out.iterdir()} == {0o644}
    assert not (out / ".gitignore").exists()


def test_a_study_restored_into_an_open_folder_is_private(tmp_path, live_study, qosrec):
    qosrec("backup", live_study(tmp_path / "study"), "--out", tmp_path / "backup.zip")
    (tmp_path / "open").mkdir()
    for folder in (tmp_path / "open", tmp_path / "new"):
        qosrec("restore", tmp_path / "backup.zip", folder)
        assert {mode(folder / name) for name in ("secret.key", "study.db")} == {0o600}
        assert apart_from_versions(seen_by_git(folder)) == PUBLIC
    assert (mode(tmp_path / "open"), mode(tmp_path / "new")) == (0o755, 0o700)


def test_init_adds_to_a_gitignore_that_is_there(tmp_path, qosrec):
    (tmp_path / ".gitignore").write_text("*.aux")
    qosrec("init", tmp_path, "--generate", 20)
    for name in ("secret.key", "study.db", "study.db-wal", "dashboard.password", "paper.aux"):
        (tmp_path / name).write_text("private")
    assert seen_by_git(tmp_path) == {".gitignore", "study.toml"}


def test_an_earlier_releases_open_files_are_closed_when_it_is_next_used(
    tmp_path, live_study, qosrec
):
    study = live_study(tmp_path / "study")
    (study / "database.started").unlink(missing_ok=True)
    (study / "study.db").chmod(0o644)
    qosrec("entry", "open", study)
    assert mode(study / "study.db") == 0o600


def test_no_dataset_holds_a_local_path(tmp_path, live_study, qosrec, clip):
    home = write_study(tmp_path / "home of jo", videos=12, clip="lake.mp4")
    shutil.copy(clip, home / "lake.mp4")
    (home / "viewers.json").write_text(load_viewers().model_dump_json())
    study = live_study(
        tmp_path / "study",
        ["ann"],
        catalog={
            "videos": [str(home / "videos.csv")],
            "related": "../home of jo/related.csv",
            "media": str(home),
        },
        cache={"file": str(home / "cached.txt")},
        simulation={"viewers": str(home / "viewers.json")},
        wording={"proceed": "/ Go on"},
    )
    out, few = tmp_path / "out", ["--sessions", 10, "--workers", 1]
    qosrec("export", study, "--out", out / "export")
    qosrec("simulate", study, *few, "--out", out / "simulated")
    qosrec("sweep", study, "--vary", "session.slate=3", *few, "--out", out / "sweep")
    for name, content in contents(out).items():
        assert str(tmp_path).encode() not in (content or b""), name
        assert b"of jo/" not in (content or b""), name
    [settings] = read_dataset(out / "export").about.versions.values()
    assert (settings["cache"]["file"], settings["wording"]["proceed"]) == ("cached.txt", "/ Go on")
