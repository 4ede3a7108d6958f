"""Runs the benchmarks that docs/benchmarks.md names, and writes their tables into that page.

python -m benchmarks [NAME ...]
"""

import re
import subprocess
import sys

from benchmarks.figures import ROOT

PAGE = ROOT / "docs" / "benchmarks.md"
TABLE = r"(<!-- benchmarks\.({name}) -->\n)(?:\|.*\n)*"


def main(asked: list[str]) -> None:
    known = [name for _, name in re.findall(TABLE.format(name=r"\w+"), PAGE.read_text())]
    if unknown := set(asked) - set(known):
        sys.exit(f"No benchmark is named {', '.join(unknown)}. They are {', '.join(known)}.")
    for name in asked or known:
        output = subprocess.check_output(
            [sys.executable, "-m", f"benchmarks.{name}"], cwd=ROOT, text=True
        )
        table = "".join(line for line in output.splitlines(keepends=True) if line.startswith("|"))
        print(f"{name}\n{table}", flush=True)
        page = PAGE.read_text()
        [old] = re.finditer(TABLE.format(name=name), page)
        PAGE.write_text(page[: old.end(1)] + table + page[old.end() :])


if __name__ == "__main__":
    main(sys.argv[1:])
