"""View data as HTML."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from crowdweave.view import svg
from crowdweave.view.charts import COLOURS, Chart
from crowdweave.view.page import Overview, Page, Table

ROWS_AT_FIRST = 8


def render(page: Page) -> str:
    style, script = shared_style() + _asset("page.css"), _asset("page.js")
    # The page's policy lets this one script run, and nothing load.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = _templates().get_template("page.html")
    return template.render(page=page, style=Markup(style), script=Markup(script), digest=digest)


def render_card(overview: Overview, members: Sequence[str], tables: Sequence[Table] = ()) -> str:
    """Lay out an object for a notebook. `members` are where its reader can look next."""
    return _templates().get_template("card.html").render(overview=overview, members=members, tables=tables)


def render_certificate(**facts: object) -> str:
    return _templates().get_template("certificate.html").render(facts)


def shared_style() -> str:
    """Give the style sheet for the macros of `views.html`, in light and dark."""
    tones = " ".join(f"--{tone}: {colour};" for tone, colour in COLOURS.items())
    return f":root {{ {tones} }}\n{_asset('views.css')}"


def templates_with(*loaders: BaseLoader) -> Environment:
    """Make an environment in which the templates of `loaders` can import the macros of `views.html`."""
    templates = Environment(
        loader=ChoiceLoader([*loaders, PackageLoader(__package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    templates.globals.update(svg=svg, colours=COLOURS, rows_at_first=ROWS_AT_FIRST)
    templates.tests.update(chart=lambda block: isinstance(block, Chart))
    templates.tests.update(table=lambda block: isinstance(block, Table))
    return templates


_templates = cache(templates_with)


def _asset(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text("utf-8")
