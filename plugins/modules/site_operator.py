#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

# This is a JSONARGS module, so Ansible sends it without its own libraries. Compiling those would take a site as long as
# the whole read. The syntax is that of Python 3.6, so that an unsupported interpreter gets a clear message.

DOCUMENTATION = r"""
module: site_operator
short_description: Run a read or a step of a rollout at a site (internal)
version_added: 0.2.0
author: The edge.preflight authors (!UNKNOWN)
description:
  - The roles call their operations through this module at a site that the controller's own process can't reach.
  - Its interface may change in any release. Use M(edge.preflight.site_info) or the roles.
options:
  sources:
    description: The source code of the operations, packed into one string.
    type: str
    required: true
  request:
    description: The operation and its arguments, packed into one string.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Read a site through the public module
  edge.preflight.site_info:
"""

RETURN = r"""
response:
  description: The result or the error, packed into one string.
  type: str
  returned: success
"""

import sys

# A file in the login's working directory must not shadow a library.
while "" in sys.path:
    sys.path.remove("")

import base64
import gc
import json
import zlib
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_ARGUMENTS = r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"""
_PACKAGE = "edge_preflight"


class _SourceImporter:
    """Imports from memory. `sources` maps each relative path to its text, and each directory is a package."""

    def __init__(self, sources: "dict[str, str]") -> None:
        self._sources = {f"{_PACKAGE}/{path}": text for path, text in sources.items()}

    def find_spec(self, name: str, *_: object) -> "ModuleSpec | None":
        if name.partition(".")[0] != _PACKAGE:
            return None
        path = name.replace(".", "/") + ".py"
        return ModuleSpec(name, self, origin=path, is_package=path not in self._sources)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = module.__name__.replace(".", "/") + ".py"
        exec(compile(self._sources.get(path, ""), path, "exec"), vars(module))


def _run_request() -> str:
    if sys.version_info < (3, 9):  # noqa: UP036
        raise RuntimeError(f"Python 3.9 or later is required, and {sys.executable} is {sys.version.split()[0]}")
    arguments = json.loads(_ARGUMENTS)
    sys.meta_path.insert(0, _SourceImporter(json.loads(zlib.decompress(base64.b64decode(arguments["sources"])))))
    return str(import_module(f"{_PACKAGE}._entrypoints.site_request").handle_request(arguments["request"]))


def main() -> None:
    gc.disable()  # The process is short-lived, and collection would take a third of its time.
    try:
        print(json.dumps({"changed": False, "response": _run_request()}), flush=True)
    except Exception as error:
        print(json.dumps({"failed": True, "msg": f"{type(error).__name__}: {error}"}), flush=True)
        sys.exit(1)
    gc.freeze()  # Or Python would spend a tenth of a second collecting as it exits.


if __name__ == "__main__":
    main()
