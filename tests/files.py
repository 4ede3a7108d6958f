"""Looks at what commands leave on disk."""

import stat
import subprocess


def contents(path):
    """Every file and folder at or below a path, with each file's bytes."""
    found = [path, *path.rglob("*")] if path.exists() else []
    return {p.relative_to(path).as_posix(): p.is_file() and p.read_bytes() for p in found}


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def seen_by_git(folder):
    """The files that `git add .` would take, were the folder a repository."""
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    listing = ["git", "ls-files", "-z", "--others", "--exclude-per-directory=.gitignore"]
    return set(subprocess.check_output(listing, cwd=folder, text=True).split("\0")) - {""}
