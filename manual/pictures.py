"""Remake the manual's pictures of the report, the review app and the certificate. It needs Chromium.

python dev.py python -m manual.pictures
"""

import contextlib
import io
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from PIL import Image
from playwright.sync_api import Page, sync_playwright

import crowdweave as cw
from manual.examples import ROOT
from tests.report.chromium import launch

_COMMAND = sys.executable, "-m", "crowdweave"
_LABELS = "export.json", "--gold", "gold.csv"
# So that the first two charts come straight after the summary.
_CROP = """
    #tasks { margin-top: 4px; }
    #tasks .blocks > :nth-child(n + 3), #tasks ~ *, footer { display: none; }
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), sync_playwright() as playwright:
        subprocess.run([*_COMMAND, "demo", "--tutorial"], check=True)
        subprocess.run([*_COMMAND, "aggregate", *_LABELS, "-o", "results"], check=True)
        page = launch(playwright).new_page(viewport={"width": 1180, "height": 640}, device_scale_factor=1.25)
        page.goto(Path(folder, "results", "report.html").as_uri())
        page.add_style_tag(content=_CROP)
        _save(page, "report")
        with _review_app() as address:
            page.goto(address, wait_until="networkidle")
            _save(page, "review")
        _certify()
        page.set_viewport_size({"width": 800, "height": 500})
        page.goto(Path(folder, "certificate.html").as_uri())
        _save(page, "certificate")


@contextlib.contextmanager
def _review_app() -> Iterator[str]:
    command = [*_COMMAND, "review", *_LABELS, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"http://\S+", line)))
        finally:
            server.terminate()


def _certify() -> None:
    """As the tutorial does."""
    audit, truth = cw.audit(path="export.review.db"), pl.read_csv("truth.csv", infer_schema=False)
    while not audit.done:
        audit.record(truth.join(audit.next(20), on="item", how="semi"), reviewer="simulated expert")
    audit.certificate("certificate.html")


def _save(page: Page, name: str) -> None:
    picture = Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB")
    small = picture.quantize(256, dither=Image.Dither.NONE)
    small.save(ROOT / "docs" / "pictures" / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main()
