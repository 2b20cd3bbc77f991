"""The package installs outside the checkout, with only what it declares, runs its demo and serves the app."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest

from tests.support import ROOT

UV = os.environ.get("UV") or shutil.which("uv")
pytestmark = pytest.mark.skipif(not UV and not os.environ.get("CI"), reason="needs uv")


def outside():
    return {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}


@contextmanager
def served(program, folder):
    command = program, "demo", "--review", "--port", "0", "--no-browser"
    with subprocess.Popen(command, cwd=folder, env=outside(), stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"http://\S+", line)))
        finally:
            server.terminate()


def run(*command, folder):
    done = subprocess.run(command, cwd=folder, env=outside(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def wheel(folder):
    run(UV, "build", "--wheel", "--out-dir", folder / "dist", ROOT, folder=folder)
    return next((folder / "dist").glob("*.whl"))


def git_url(folder):
    """A repository of the files as they stand, committed or not."""
    copy = folder / "repository"
    shutil.copytree(ROOT / "src", copy / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"
    for command in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        run(*git, *command, folder=copy)
    return f"git+{copy.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_installs_and_runs_the_demo_and_the_review_app(source, tmp_path):
    scripts = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin")
    run(UV, "venv", "--python", sys.executable, "venv", folder=tmp_path)
    run(UV, "pip", "install", "--python", "venv", source(tmp_path), folder=tmp_path)
    assert "labels are simulated" in run(scripts / "crowdweave", "demo", "-o", "out", folder=tmp_path).stderr
    assert len((tmp_path / "out" / "answers.csv").read_text().splitlines()) == 1201
    with served(scripts / "crowdweave", tmp_path) as address:
        page = httpx.get(address, trust_env=False, follow_redirects=True).raise_for_status()
        assets = re.findall(r'(?:src|href)="([^"]*static/[^"]*)"', page.text)
        assert len(assets) >= 2
        for asset in assets:
            httpx.get(page.url.join(asset), trust_env=False).raise_for_status()
    files = ROOT / "src" / "crowdweave" / "web"
    installed = next((tmp_path / "venv").rglob("crowdweave/web"))
    assets = [own.relative_to(files) for name in ("templates", "static") for own in (files / name).rglob("*")]
    assert [own for own in assets if not (installed / own).exists()] == []
