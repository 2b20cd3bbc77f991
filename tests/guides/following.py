"""Follow a guide twice, in a folder each: by its commands alone, and by its Python alone."""

import contextlib
import runpy
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import polars as pl
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import crowdweave as cw
from crowdweave.cli.main import main
from manual.examples import BLOCK
from tests.support import ROOT

GUIDES = ROOT / "docs" / "guides"


def follow(name, folders):
    """The names that the Python left, with its `folder`, and the commands' `shell` folder and `messages`."""
    blocks = BLOCK.findall((GUIDES / f"{name}.md").read_text(encoding="utf-8"))
    names, messages = {}, []
    with contextlib.chdir(shell := folders.mktemp(name)):
        for line in (line for language, code in blocks if language == "sh" for line in lines_of(code)):
            messages.append(run(line))
    with contextlib.chdir(folder := folders.mktemp(name)):
        for language, code in blocks:
            if language == "python":
                exec(compile(code, f"{name}.md", "exec"), names)
                continue
            for line in lines_of(code):
                if line.startswith("python "):
                    run(line)
    return SimpleNamespace(**names, folder=folder, shell=shell, messages="".join(messages))


def lines_of(code):
    return code.replace("\\\n", "").splitlines()


def run(line):
    """In this process, which saves a second or two a command. Returns the standard error."""
    command, _, target = line.partition(" > ")
    program, *arguments = shlex.split(command)
    if program == "python":
        with patch.object(sys, "argv", arguments):
            runpy.run_path(str(GUIDES / arguments[0]), run_name="__main__")
        return ""
    assert program == "crowdweave"
    done = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert done.exit_code == 0, f"{line}\n{done.stderr}"
    if target:
        Path(target).write_bytes(done.stdout_bytes)
    return done.stderr


def assert_written(job, path, table):
    """The commands wrote what Python returned."""
    table = table.select(~pl.selectors.by_dtype(pl.List(pl.String)))
    written = pl.read_csv(job.shell / path, columns=table.columns, schema_overrides=table.schema)
    assert_frame_equal(written, table, abs_tol=1e-6)


def assert_certified(job):
    """Both ways end with a claim of at most 5% wrong, which the simulation's truth bears out."""
    shipped = pl.read_csv(job.shell / "certified" / "dataset.csv", infer_schema=False)
    for dataset, folder in (job.dataset, job.folder), (shipped, job.shell):
        bound = cw.audit(path=folder / "audit.db").bound
        assert 0 < 1 - scored(job, dataset)["right"].mean() <= bound <= 0.05
    assert "The target of 5% is met" in (job.shell / "certified" / "certificate.html").read_text("utf-8")


def scored(job, answers):
    """With a column `right`, by the simulation's truth."""
    truth = pl.read_csv(job.folder / "truth.csv", infer_schema=False).rename({"label": "truth"})
    both = answers.join(truth, on=[name for name in ("task", "item") if name in truth])
    assert len(both) == len(answers)
    return both.with_columns(right=pl.col("label") == pl.col("truth"))
