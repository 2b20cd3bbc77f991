"""The commands aggregate, simulate and demo, with the options that choose and set a model."""

import io
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest

import crowdweave as cw

LABELS, GOLD = "crowd/labels.csv", "crowd/gold.csv"
SHORT_TLC = "--model", "tlc", "--set", "burn_in=20", "--set", "draws=20"


@pytest.fixture
def crowd(cli):
    assert cli("simulate", "--items", 40, "--workers", 8, "--tasks", 2, "-o", "crowd").exit_code == 0
    return cw.simulate(items=40, workers=8, tasks=2)


def table_of(run):
    assert run.exit_code == 0, run.stderr
    return pl.read_csv(io.StringIO(run.stdout))


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_simulate_writes_what_the_library_draws(cli, crowd):
    for name, table in crowd._asdict().items():
        assert pl.read_csv(f"crowd/{name}.csv").equals(table)
    assert table_of(cli("simulate", "--seed", 3)).equals(cw.simulate(seed=3).labels)


def test_answers_go_to_standard_output_and_the_rest_to_standard_error(cli, crowd):
    run = cli("aggregate", LABELS, *SHORT_TLC, "--seed", 5)
    wanted = cw.aggregate(crowd.labels, model=cw.TLC(burn_in=20, draws=20), seed=5).answers
    assert table_of(run)["label"].equals(wanted["label"])
    assert table_of(run)["confidence"].to_list() == pytest.approx(wanted["confidence"].to_list(), abs=1e-4)
    assert "400 labels kept" in run.stderr
    assert "Warning: TLC's chains have not mixed" in run.stderr


def test_a_folder_gets_every_table(cli, crowd):
    run = cli("aggregate", LABELS, *SHORT_TLC, "-o", "out")
    assert (run.exit_code, run.stdout) == (0, "")
    sizes = {"answers": 80, "probabilities": 160, "workers": 16, "tasks": 2, "details/relatedness": 2}
    assert {name: len(pl.read_csv(f"out/{name}.csv")) for name in sizes} == sizes


def test_settings_are_chosen_on_gold(cli, crowd):
    settings = "--set", "prior-labels=1,5", "--set", "prior_labels=9", "--set", "max_iter=50,60"
    assert (
        cli("aggregate", LABELS, "--gold", GOLD, "--model", "dawid-skene", *settings, "-o", "out").exit_code
        == 0
    )
    table = pl.read_csv("out/details/selection.csv")
    assert table["model"].n_unique() == 6
    assert table.filter("chosen")["model"].item() == pl.read_csv("out/tasks.csv")["model"][0]


def test_classes_for_one_task_and_for_the_rest(cli, crowd):
    classes = "--classes", 't2=c1,c2,"so, so"', "--classes", "c1,c2,c3"
    assert cli("aggregate", LABELS, "--model", "majority", *classes, "-o", "out").exit_code == 0
    found = pl.read_csv("out/probabilities.csv").group_by("task").agg(pl.max("label"))
    assert dict(found.rows()) == {"t1": "c3", "t2": "so, so"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("aggregate missing.csv", "missing.csv"),
        (f"aggregate {LABELS} --gold missing.csv", "missing.csv"),
        (f"aggregate {LABELS} --model tcl", "Did you mean 'tlc'"),
        (f"aggregate {LABELS} --model median", "numbers"),
        (f"aggregate {LABELS} --model tlc --set chains", "NAME=VALUE"),
        (f"aggregate {LABELS} --model tlc --set chain=2", "Did you mean 'chains'"),
        (f"aggregate {LABELS} --model tlc --set chains=0", "chains must be a whole number above 0"),
        (f"aggregate {LABELS} --model tlc --set ease_mean=nan", "ease_mean must be a number"),
        (f"aggregate {LABELS} --model tlc --set ease_mean=900", "ease_mean"),
        (f"aggregate {LABELS} --model tlc --set residual_spread=1e-200", "residual_spread"),
        (f"aggregate {LABELS} --model tlc --set algorithm=best", "'full', 'paper'"),
        (f"aggregate {LABELS} --model tlc --set chains=1,2", "needs gold"),
        (f"aggregate {LABELS} --classes c1", "c2"),
        (f"aggregate {LABELS} --kind t9=class", "t9"),
        (f"aggregate {LABELS} --seed -1", "seed"),
        ("simulate --classes 1", "classes"),
        ("demo --model nothing", "nothing"),
    ],
)
def test_bad_input_exits_2_with_the_cause_and_leaves_earlier_outputs(cli, crowd, arguments, cause):
    earlier = files_in("crowd")
    run = cli(*arguments.split(), "-o", "crowd")
    assert (run.exit_code, run.stdout) == (2, "")
    assert cause in run.stderr.partition("Error: ")[2]
    assert files_in("crowd") == earlier


def test_the_demo_says_that_it_is_simulated_and_beats_the_vote(cli):
    run = cli("demo")
    assert len(table_of(run)) == 5
    assert "labels are simulated" in run.stderr
    vote, ours = map(float, re.findall(r"simulated truth.*: ([\d.]+)%", run.stderr))
    assert 60 < vote < ours < 100
    assert cli("demo", "--model", "majority", "-o", "out").exit_code == 0
    assert len(pl.read_csv("out/answers.csv")) == 1200


def test_users_text_cannot_steer_the_terminal(cli):
    Path("odd.csv").write_text("task,item,worker,label\nx\x1b[2Jy,1,p,a\nx\x1b[2Jy,1,q,b\n")
    run = cli("aggregate", "odd.csv", "--model", "majority")
    assert "x\\x1b[2Jy: 1 item" in run.stderr
    assert "\x1b" not in run.stderr


def test_a_terminal_is_told_in_plain_words_of_a_step_that_never_reports(crowd):
    reader, terminal = pytest.importorskip("pty").openpty()
    code = """
import time
from crowdweave.cli import main, status
from crowdweave.pipeline import outcome

def slowly(*arguments, ask=outcome.ask):
    while "Finding" not in "".join(task.description for task in getattr(status.STATUS._bar, "tasks", ())):
        time.sleep(0.01)
    return ask(*arguments)

outcome.ask, status._QUIET_SECONDS = slowly, 0
main.main()
"""
    command = [sys.executable, "-c", code, "aggregate", LABELS]
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    with Path("answers.csv").open("w") as out:
        process = subprocess.Popen(command, stdout=out, stderr=terminal, env=environment)
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # How Linux reports that the other end has closed.
        while chunk := os.read(reader, 4096):
            shown += chunk
    os.close(reader)
    assert process.wait() == 0
    assert re.search(rb"Finding the answers \(\d+ s so far\)", shown)
    assert shown.rfind(b"\x1b[?25h") > shown.rfind(b"\x1b[?25l"), "The cursor is left hidden."
    assert len(pl.read_csv("answers.csv")) == 80
