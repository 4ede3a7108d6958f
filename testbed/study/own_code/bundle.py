"""A researcher's code with every file that it needs. It runs from a copy of them, so a later edit
changes no version, and a file that was overlooked is an error rather than a stale result."""

import hashlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from testbed.errors import StudyError
from testbed.sources.media.probe import digest_of
from testbed.study.folder import Study
from testbed.study.own_code.loading import LoadedCode
from testbed.study.own_code.naming import code_file, is_the_studys_own, named_files
from testbed.study.own_code.watching import COPY_PREFIX, watching

MAX_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Bundle:
    """`files` goes by path, and `reference` is "path:name" among them.

    A class has `methods`. `outside` has the digest of each file that it reads by an absolute path,
    which no copy can stand in for.
    """

    files: dict[str, bytes] = field(repr=False)
    reference: str = ""
    methods: list[str] = field(default_factory=list)
    outside: dict[str, str] = field(default_factory=dict)

    def load(self) -> LoadedCode:
        """Unpack it into a folder that lasts as long as the result does."""
        for path, digest in self.outside.items():
            if _digest_of(Path(path)) != digest:
                raise StudyError(
                    f"{path} has changed since this version was made. Name it by a relative path, "
                    "and each version keeps its own copy."
                )
        root = Path(tempfile.mkdtemp(prefix=COPY_PREFIX)).resolve()
        code = LoadedCode(root, *self.reference.rsplit(":", 1))
        weakref.finalize(code, _remove, root, os.getpid())
        for name, content in self.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        return code

    def digest(self) -> str:
        parts = [(name, hashlib.sha256(data).hexdigest()) for name, data in self.files.items()]
        return hashlib.sha256(repr([self.reference, parts, self.outside]).encode()).hexdigest()


def bundle_of(
    study: Study, reference: str, listed: list[str], setting: str, methods: tuple[str, ...] = ()
) -> Bundle:
    """Load the code once to see what it opens. With `methods` it is a class, and is made too."""
    main, name = code_file(study, reference), reference.rpartition(":")[2]
    study.input(reference.rpartition(":")[0], setting)
    for path in listed:
        study.input(path, f"{setting.rpartition('.')[0]}.files")
    named = named_files(study, reference, listed)
    relative = {path for path, is_absolute in named.items() if not is_absolute}
    root = Path(os.path.commonpath([study.root, *(path.parent for path in relative)]))
    original = LoadedCode(root, str(main), name)
    with watching() as opened:
        found = _methods_of(original, methods)
    imported = (getattr(module, "__file__", None) for module in original.modules.values())
    near = (
        p for p in opened.inputs if p.is_relative_to(study.root) or p.is_relative_to(main.parent)
    )
    paths = {*relative, *near, *(Path(file) for file in imported if file)} - opened.written
    files = _read(root, (path for path in paths if not is_the_studys_own(path)), setting)
    bundle = Bundle(files, f"{main.relative_to(root).as_posix()}:{name}", found)

    copy = bundle.load()
    with watching() as opened:
        _methods_of(copy, methods)
    outside = sorted(path for path in opened.inputs if not path.is_relative_to(copy.root))
    return replace(bundle, outside={str(path): _digest_of(path) for path in outside if methods})


def _methods_of(code: LoadedCode, wanted: tuple[str, ...]) -> list[str]:
    made = code.instance() if wanted else code.target
    return [method for method in wanted if callable(getattr(made, method, None))]


def _read(root: Path, paths: Iterable[Path], setting: str) -> dict[str, bytes]:
    sizes = {path: path.stat().st_size for path in sorted(paths)}
    if sum(sizes.values()) > MAX_BYTES:
        raise StudyError(
            f"{setting}: its files are over the limit of {MAX_BYTES // 10**6:,} MB. The largest is "
            f"{max(sizes, key=sizes.__getitem__)}. Move it out of the study's folder, and open it "
            "by its absolute path."
        )
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in sizes}


def _digest_of(path: Path) -> str:
    return digest_of(path) if path.is_file() else ""


def _remove(folder: Path, owner: int) -> None:
    # A forked worker that ends must leave its parent's copy.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
