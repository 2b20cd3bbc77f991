"""The notebook: run it, and show its cells with their output as a page."""

import tempfile
from collections.abc import Iterator
from typing import Any

import nbformat
from nbclient import NotebookClient

from manual.examples import OUTPUT, ROOT

PATH = ROOT / "docs" / "tour.ipynb"


def executed() -> Any:
    """Run every cell in a fresh kernel. It talks over files in a temporary folder, and opens no port."""
    notebook = nbformat.read(PATH, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}})
        client.km = client.create_kernel_manager()
        client.km.transport, client.km.ip = "ipc", f"{folder}/kernel"
        return client.execute(cleanup_kc=True)


def markdown() -> str:
    """The page has its own title, so the first cell is left out."""
    return "\n\n".join(part for cell in executed().cells[1:] for part in _parts(cell))


def _parts(cell: Any) -> Iterator[str]:
    if cell.cell_type == "markdown":
        yield cell.source
        return
    yield f"```python\n{cell.source}\n```"
    for output in cell.outputs:
        data = output.get("data", {})
        if "image/png" in data:
            yield f'<img alt="Its chart" src="data:image/png;base64,{data["image/png"]}">'
        elif "text/html" in data:
            yield f'<div class="cell-output">{" ".join(data["text/html"].split())}</div>'
        else:
            yield f"{OUTPUT}{output.get('text', data.get('text/plain', '')).rstrip()}\n```"
