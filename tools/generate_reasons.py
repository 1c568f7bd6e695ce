"""Generates the index of reasons from the enums in the code, with the page that explains each."""

import re
from importlib import import_module
from pathlib import Path

from plugins.module_utils._model.finding import Reason
from plugins.module_utils._model.snapshot import READ_ERROR_REMEDIES

_INDEX_PAGE = "reasons.md"


def list_reason_enums() -> list[type[Reason]]:
    import_module("plugins.plugin_utils._fleet.evaluation")  # It imports each module that declares reasons.
    return sorted(Reason.__subclasses__(), key=lambda enum: enum.__name__)


def render_reason_tables(docs_directory: Path) -> str:
    """Raise LookupError for a reason that no page explains."""
    pages = {path: path.read_text() for path in sorted(docs_directory.glob("*.md")) if path.name != _INDEX_PAGE}

    def link_pages(reason: str) -> str:
        # A page that has the reason in the first cell of a table row defines it. Others only mention it.
        defining = [path for path, text in pages.items() if re.search(rf"(?m)^\| [^|]*`{reason}`", text)]
        paths = defining or [path for path, text in pages.items() if f"`{reason}`" in text]
        if not paths:
            raise LookupError(f"No page in {docs_directory.name} explains the reason {reason}.")
        return ", ".join(f"[{pages[path].partition('\n')[0].lstrip('# ')}]({path.name})" for path in paths)

    reasons = sorted({reason.value for enum in list_reason_enums() for reason in enum})
    return "".join(
        [
            "\n## Reasons of checks and deployments\n\n| Reason | Explained in |\n|---|---|\n",
            *(f"| `{reason}` | {link_pages(reason)} |\n" for reason in reasons),
            "\n## Read errors\n\n| Reason | Remedy |\n|---|---|\n",
            *(f"| `{kind}` | {remedy} |\n" for kind, remedy in sorted(READ_ERROR_REMEDIES.items())),
        ]
    )
