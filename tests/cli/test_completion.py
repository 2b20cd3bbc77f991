"""The shell's completion, asked for as bash asks for it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.shell_completion import ShellComplete

from crowdweave.cli.main import main


def offered(line):
    *words, typed = line.split(" ")
    found = ShellComplete(main, {}, "crowdweave", "_CROWDWEAVE_COMPLETE").get_completions(words, typed)
    return [own.value if own.type == "plain" else f"<{own.type}>" for own in found]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ag", ["aggregate", "agreement"]),
        ("history fo", ["forget"]),
        ("aggregate labels.csv --gol", ["--gold", "--gold-column"]),
        ("aggregate labels.csv --model daw", ["dawid-skene"]),
        ("train labels.csv --model p", ["personal"]),
        ("aggregate labels.csv --kind t", ["tags", "text"]),
        ("convert labels.csv --format mt", ["mturk"]),
        ("rate labels.csv --drawn r", ["random"]),
        ("aggregate lab", ["<file>"]),
        ("aggregate labels.csv --gold g", ["<file>"]),
        ("audit next a", ["<file>"]),
        ("history add w", ["<file>"]),
        ("aggregate labels.csv --item p", []),
    ],
)
def test_what_is_offered(line, expected):
    assert sorted(offered(line)) == expected


def test_bash_completes_with_the_line_from_the_manual():
    script = """
        eval "$(_CROWDWEAVE_COMPLETE=bash_source crowdweave)"
        COMP_WORDS=(crowdweave sub) COMP_CWORD=1
        _crowdweave_completion crowdweave
        echo "${COMPREPLY[@]}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    run = subprocess.run(
        ["bash", "-c", script], capture_output=True, text=True, env=os.environ | {"PATH": path}
    )
    assert (run.stdout, run.stderr) == ("substitute\n", "")
