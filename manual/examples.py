"""Run the manual's examples, and write what they print into the pages.

python dev.py python -m manual.examples [PAGE...]

A page's `python` and `sh` blocks run in order, in one fresh folder. A block `text title="Output"` shows what
the block before it printed. Other blocks, such as `console`, do not run.

A guide shows each step both ways, so it is followed twice, in a folder each: by its commands alone, and by
its Python alone. Its `sh` blocks may hold only `crowdweave ...`, `head -N FILE`, and `python SCRIPT ...` for
a script that lies beside it. Those scripts run in both folders.
"""

import contextlib
import io
import os
import re
import runpy
import shlex
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import polars as pl
from click.testing import CliRunner

from crowdweave.cli.main import main as crowdweave

ROOT = Path(__file__).resolve().parent.parent
GUIDES = ROOT / "docs" / "guides"
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
OUTPUT = '```text title="Output"\n'
_WITH_OUTPUT = re.compile(rf"({BLOCK.pattern})(\n\n{re.escape(OUTPUT)}.*?^```$)?", BLOCK.flags)
# These come only if the machine is slow.
_PROGRESS = re.compile(r"^.*so far\)\n", re.MULTILINE)


def with_true_output(page: Path) -> str:
    """Run a page's examples, and return the page with what they printed."""
    if page.parent == GUIDES:
        with tempfile.TemporaryDirectory() as shell, tempfile.TemporaryDirectory() as folder:
            return followed(page, Path(shell), Path(folder)).true_page
    text = page.read_text(encoding="utf-8")
    names: dict[str, object] = {"__name__": "example"}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), pl.Config():
        printed = [
            _python(code, page, names) if language == "python" else _shell(code)
            for language, code in BLOCK.findall(text)
        ]
    return _filled(text, printed)


def followed(guide: Path, shell: Path, folder: Path) -> SimpleNamespace:
    """Follow a guide by its commands in `shell`, and by its Python in `folder`.

    Returns the names that the Python left, both folders, the commands' `messages`, and the `true_page`.
    """
    text = guide.read_text(encoding="utf-8")
    blocks = BLOCK.findall(text)
    names: dict[str, object] = {"__name__": "example"}
    with contextlib.chdir(shell):
        printed = ["".join(map(_line, _lines(code))) if language == "sh" else "" for language, code in blocks]
    messages = "".join(printed)
    with contextlib.chdir(folder), pl.Config():
        for place, (language, code) in enumerate(blocks):
            if language == "python":
                printed[place] = _python(code, guide, names)
                continue
            for line in _lines(code):
                if line.startswith("python "):
                    _line(line)
    true_page = _filled(text, printed)
    return SimpleNamespace(**names, shell=shell, folder=folder, messages=messages, true_page=true_page)


def _filled(text: str, printed: list[str]) -> str:
    remaining = iter(printed)

    def fill(found: re.Match[str]) -> str:
        block, _, _, shown = found.groups()
        own = _PROGRESS.sub("", next(remaining)).rstrip()
        return f"{block}\n\n{OUTPUT}{own}\n```" if shown else block

    return _WITH_OUTPUT.sub(fill, text)


def _lines(code: str) -> list[str]:
    return code.replace("\\\n", "").splitlines()


def _line(line: str) -> str:
    """Run a guide's command in this process, which saves a second or two. Returns what a terminal shows."""
    command, _, target = line.partition(" > ")
    match shlex.split(command):
        case ["python", script, *arguments]:
            with patch.object(sys, "argv", [script, *arguments]):
                runpy.run_path(str(GUIDES / script), run_name="__main__")
            return ""
        case ["head", count, path]:
            return "".join(Path(path).read_text(encoding="utf-8").splitlines(keepends=True)[: -int(count)])
        case ["crowdweave", *arguments]:
            done = CliRunner().invoke(crowdweave, arguments, catch_exceptions=False)
            if done.exit_code:
                raise RuntimeError(f"This example failed:\n{line}\n{done.output}")
            if target:
                Path(target).write_bytes(done.stdout_bytes)
            return done.stderr if target else done.output
    raise ValueError(f"A guide cannot run this line: {line}")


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
