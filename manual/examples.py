"""Run the manual's examples, and write what they print into the pages.

python dev.py python -m manual.examples [PAGE...]

A page's `python` and `sh` blocks run in order, in one fresh folder. A block `text title="Output"` shows what
the block before it printed. Other blocks, such as `console`, do not run.
"""

import contextlib
import io
import os
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import polars as pl

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
OUTPUT = '```text title="Output"\n'
_WITH_OUTPUT = re.compile(rf"({BLOCK.pattern})(\n\n{re.escape(OUTPUT)}.*?^```$)?", BLOCK.flags)
# These come only if the machine is slow.
_PROGRESS = re.compile(r"^.*so far\)\n", re.MULTILINE)


def with_true_output(page: Path) -> str:
    """Run a page's examples, and return the page with what they printed."""
    names: dict[str, object] = {"__name__": "example"}

    def run(found: re.Match[str]) -> str:
        block, language, code, shown = found.groups()
        printed = _python(code, page, names) if language == "python" else _shell(code)
        return f"{block}\n\n{OUTPUT}{_PROGRESS.sub('', printed).rstrip()}\n```" if shown else block

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), pl.Config():
        return _WITH_OUTPUT.sub(run, page.read_text(encoding="utf-8"))


def _python(code: str, page: Path, names: dict[str, object]) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: printed.write(f"Warning: {message}\n")
        warnings.filterwarnings("always", category=UserWarning, module="example")
        exec(compile(code, page.name, "exec"), names)
    return printed.getvalue()


def _shell(code: str) -> str:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", code],
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    if done.returncode:
        raise RuntimeError(f"This example failed:\n{code}\n{done.stdout}")
    return done.stdout


def main(pages: list[Path]) -> None:
    for page in pages or [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        if OUTPUT in page.read_text(encoding="utf-8"):
            page.write_text(with_true_output(page.resolve()), encoding="utf-8")


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
