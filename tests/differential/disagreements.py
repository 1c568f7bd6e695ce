"""Collects disagreements, so that one run shows all of them."""

import json
from pathlib import Path
from typing import Any


class Disagreements:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self.lines: list[str] = []

    def record_case(self, case: str, description: str, **evidence: Any) -> None:
        path = self._directory / f"{case}.json"
        path.write_text(json.dumps(evidence, indent=1))
        self.lines.append(f"{case}: {description} ({path})")

    def __str__(self) -> str:
        return "\n".join([f"{len(self.lines)} disagreements", *self.lines[:30]])
