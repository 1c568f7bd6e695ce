"""Imports the collection's private files with Python's own loader, which caches their bytecode in `__pycache__`.

Ansible does so for action and lookup plugins, but compiles each file that they import again in every run.
"""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location

_PREFIXES = tuple(f"ansible_collections.edge.preflight.plugins.{name}_utils._" for name in ("module", "plugin"))


class _SourceFileFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        """Packages are left to Ansible's finder."""
        if path and name.startswith(_PREFIXES) and os.path.isfile(file := f"{path[0]}/{name.rpartition('.')[2]}.py"):
            return spec_from_file_location(name, file)
        return None


def install_bytecode_cache() -> None:
    sys.meta_path.insert(0, _SourceFileFinder())
