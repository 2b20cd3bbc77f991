"""The manual's examples run, and print what their pages show. `manual/examples.py` says which blocks run."""

import re

import pytest

from manual.examples import BLOCK, OUTPUT, with_true_output
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
LINK = re.compile(r"\]\((?!https?:)([^)#]+)")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def text_of(page):
    return page.read_text(encoding="utf-8")


# The guides are followed in tests/guides.
EXAMPLES = [page for page in PAGES if BLOCK.search(text_of(page)) and page.parent.name != "guides"]


@pytest.mark.slow
@pytest.mark.parametrize("page", EXAMPLES, ids=name_of)
def test_examples_run(page):
    assert with_true_output(page) == text_of(page), "Run: python dev.py python -m manual.examples"


def test_a_wrong_output_is_noticed(tmp_path):
    shown = "```python\nprint(6 * 7)\n```\n\n{0}{1}\n```\n\n```sh\necho 42 >&2\n```\n\n{0}{1}\n```\n"
    (page := tmp_path / "page.md").write_text(shown.format(OUTPUT, 41))
    assert with_true_output(page) == shown.format(OUTPUT, 42)


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in LINK.findall(text_of(page))]
    assert [(name_of(page), link) for page, link in links if not (page.parent / link).exists()] == []
