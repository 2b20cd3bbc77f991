"""What mkdocs calls while it builds the site. A page asks for a generated part with `<!-- NAME -->`."""

import html
import re
import sys
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from mkdocs.structure.files import File, Files

# mkdocs loads this file by its path.
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from manual import gallery, notebook, reference

_PARTS = {
    "commands": reference.commands,
    "functions": reference.functions,
    "gallery": gallery.markdown,
    "notebook": notebook.markdown,
}
_EQUATION = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
_CODE_IN_A_CELL = re.compile(r"<td>.*?</td>")


def on_files(files: Files, config: Any) -> Files:
    for picture in gallery.pictures():
        files.append(File.generated(config, picture.path, content=picture.png))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    return re.sub(r"^<!-- (\w+) -->$", lambda found: _PARTS[found[1]](), markdown, flags=re.MULTILINE)


def on_page_content(content: str, **_: Any) -> str:
    """Typeset the equations as MathML, which browsers draw with no script and no download."""

    def typeset(found: re.Match[str]) -> str:
        display = "block" if found[1] == "div" else "inline"
        return (
            f'<{found[1]} class="equation">{convert(html.unescape(found[2]), display=display)}</{found[1]}>'
        )

    # A bar in a table's cell must be escaped for other readers of Markdown, even within code.
    return _CODE_IN_A_CELL.sub(lambda cell: cell[0].replace("\\|", "|"), _EQUATION.sub(typeset, content))
