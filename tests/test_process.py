"""What only a whole process shows: what it loads, when it compiles, and how it takes Ctrl-C."""

import os
import shutil
import signal
import subprocess
import sys
from textwrap import dedent

import pytest

import crowdweave as cw
from tests.support import ROOT

posix = pytest.mark.skipif(os.name != "posix", reason="sends signals and sets file modes")
# A job started in the background inherits deafness to it.
HEARING_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
KERNEL = (
    "import numpy as np; from crowdweave.numerics import rows; "
    "rows.exponentiate(values := np.zeros(1)); print(values[0], rows.__file__)"
)


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def test_help_loads_no_library_and_a_small_job_no_compiler():
    python(
        "import sys; from crowdweave.cli.main import main\n"
        "main(['--help'], standalone_mode=False)\n"
        "assert not {'numpy', 'polars', 'rich'} & set(sys.modules)\n"
        "import crowdweave as cw\n"
        "for model in 'auto', 'dawid-skene', 'glad', 'mace':\n"
        "    cw.aggregate(cw.simulate(items=2000).labels, model=model).workers\n"
        "assert not {'numba', 'sklearn', 'matplotlib', 'pandas'} & set(sys.modules)"
    )


def test_only_a_first_run_compiles_and_it_says_so(tmp_path):
    first, second = (python(KERNEL, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.stderr.count("Compiling") == 1
    assert not second.stderr


@posix
def test_kernels_run_where_nothing_can_be_written(tmp_path):
    """A file stands where each folder would be made, which stops even a superuser."""
    package = tmp_path / "crowdweave"
    shutil.copytree(ROOT / "src" / "crowdweave", package, ignore=shutil.ignore_patterns("__pycache__"))
    (blocked := package / "numerics" / "__pycache__").touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    done = python(KERNEL, PYTHONPATH=str(tmp_path), **homes)
    assert done.stdout.startswith(f"1.0 {package}")
    assert "NUMBA_CACHE_DIR" in done.stderr


@posix
def test_ctrl_c_does_not_wait_for_the_jobs_in_hand():
    code = HEARING_CTRL_C + dedent("""
        import os, threading, polars
        from crowdweave.engine.run import Run
        released, finished = threading.Event(), []

        def job(number):
            if number == 1:
                threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
            released.wait(10)
            finished.append(number)

        try:
            Run(threads=2).map(job, range(5))
        except KeyboardInterrupt:
            print(finished)
        released.set()
    """)
    assert python(code).stdout == "[]\n"


@posix
@pytest.mark.parametrize(
    ("model", "endless"),
    [("dawid-skene", ["max_iter=1000000000", "tol=0"]), ("dare", ["burn_in=1000000000"])],
)
def test_ctrl_c_ends_the_command_cleanly(model, endless, tmp_path):
    """Neither fit would ever end. benchmarks/speed.py measures the wait."""
    cw.simulate(items=2000).labels.write_csv(tmp_path / "labels.csv")
    code = HEARING_CTRL_C + (
        "from crowdweave.cli import main, status; status._SECONDS_BETWEEN_LINES = 0; main.main()"
    )
    command = [sys.executable, "-c", code, "aggregate", "labels.csv", "-o", "out", "--model", model]
    command += [f"--set={setting}" for setting in endless]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stderr if "of at most" in line and ", 0 of" not in line)
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert said.endswith("Interrupted.\n")
    assert "Traceback" not in said
    assert [path.name for path in tmp_path.iterdir()] == ["labels.csv"]
