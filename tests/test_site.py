"""The manual's site, in a browser. `.ci/run` builds it first. That also runs the notebook."""

import os
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import crowdweave as cw
from crowdweave.cli.main import main
from tests.report import chromium
from tests.support import ROOT

SITE = ROOT / "site"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (chromium.PATH and SITE.exists()) and not os.environ.get("CI"),
        reason="needs chromium, and the site from `python dev.py mkdocs build`",
    ),
]


@pytest.fixture(scope="module")
def site():
    """Gives a function that opens a page, and the address of every request to another server."""
    from playwright.sync_api import sync_playwright

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=SITE))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    home, strays = f"http://127.0.0.1:{server.server_port}/", []
    with sync_playwright() as playwright, server:
        context = chromium.launch(playwright).new_context(viewport={"width": 1400, "height": 900})
        context.route(
            lambda url: not url.startswith(home), lambda to: (strays.append(to.request.url), to.abort())
        )
        page = context.new_page()

        def visit(path):
            assert page.goto(home + path).ok
            return page

        yield visit, strays
        server.shutdown()


def test_search_finds_a_page_and_asks_no_third_party(site):
    visit, strays = site
    page = visit("")
    page.get_by_role("textbox", name="Search").press_sequentially("krippendorff")
    page.locator(".md-search-result__link[href*='/agreement/']").first.wait_for()
    for path in "tutorial/", "notebook/", "gallery/", "models/auto/", "reference/python/":
        assert visit(path).evaluate("[...document.images].every(own => own.naturalWidth > 0)")
    assert strays == []


def test_no_page_loads_anything_from_elsewhere():
    loads = re.compile(r"""(?:\bsrc=|<link [^>]*href=|url\(|@import )["']?(?:https?:)?//""")
    files = [*SITE.rglob("*.html"), *SITE.rglob("*.css")]
    assert len(files) > 60
    assert [own for own in files if loads.search(own.read_text(encoding="utf-8"))] == []


def test_equations_are_typeset(site):
    assert site[0]("ideas/confidence/").locator("div.equation math").bounding_box()["height"] > 20
    untypeset = re.compile(r'class="arithmatex"|<m[io]>\\\w|<p>\$\$')
    assert [own for own in SITE.rglob("*.html") if untypeset.search(own.read_text(encoding="utf-8"))] == []


def test_the_reference_has_every_name_and_command(site):
    visit = site[0]
    anchors = visit("reference/python/").evaluate("[...document.querySelectorAll('h3')].map(own => own.id)")
    assert sorted(anchors) == sorted(f"crowdweave.{name}" for name in cw.__all__)
    text = visit("reference/commands/").inner_text("article")
    assert [name for name in main.list_commands(None) if f"Usage: crowdweave {name} " not in text] == []


def test_the_gallery_has_every_chart_that_the_report_lists():
    listed = (ROOT / "docs" / "report.md").read_text(encoding="utf-8").split("## Charts")[1].split("\n## ")[0]
    names = re.findall(r"`(\w+)`", "".join(re.findall(r"^\| (`.*?) \|", listed, re.MULTILINE)))
    assert {own.stem for own in (SITE / "gallery").glob("*.png")} == {
        name.replace("_", "-") for name in names
    }


def test_the_notebook_shows_a_result_an_audit_and_a_board(site):
    text = site[0]("notebook/").inner_text("article")
    assert all(words in text for words in ("expected to be wrong", "The target of 5% is met", "Leaderboard"))
