"""Calls an operation at a site through one run of the module `site_operator`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Concatenate, cast

from ...module_utils._common.errors import ReadError
from ...module_utils._common.redaction import redact_text
from ...module_utils._common.schema import Json
from ...module_utils._common.serialization import pack_document, unpack_document
from ...module_utils._common.text import to_single_line
from ...module_utils._model.options import Options
from .._storage.run_state import RunState, Table

_MODULE_UTILS = Path(__file__).parents[2] / "module_utils"
# The layers that hold the operations, and their entry point. A site compiles only the files that it imports.
_SOURCE_PATTERNS = (
    *(f"{package}/**/*.py" for package in ("_common", "_kubernetes", "_model", "_collectors", "_deployment")),
    *(f"_entrypoints/{name}.py" for name in ("site_request", "payload")),
)
_PACKED_SOURCES = Table[str]("packed-sources")


def pack_sources() -> str:
    paths = (path for pattern in _SOURCE_PATTERNS for path in _MODULE_UTILS.glob(pattern))
    return pack_document({str(path.relative_to(_MODULE_UTILS)): path.read_text() for path in paths}, level=6)


def build_module_error(result: Json) -> ReadError:
    output = result.get("module_stderr") or result.get("module_stdout") or result.get("msg")
    return ReadError("site_python", f"The site could not run the module: {to_single_line(redact_text(str(output)))}.")


@dataclass(frozen=True)
class ModuleClient:
    scope: str
    state: RunState
    # Takes the module's name, its arguments and its timeout.
    run_module: Callable[[str, Json, float], Json]

    def call_operation[**P, T](
        self, operation: Callable[Concatenate[Options, P], T], options: Options, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        name = {"module": operation.__module__.partition(".module_utils.")[2], "operation": operation.__name__}
        request = pack_document({**name, "options": vars(options), "args": args, "kwargs": kwargs})
        sources = self.state.read_entry(_PACKED_SOURCES) or self.state.set_if_absent(
            _PACKED_SOURCES, "", pack_sources()
        )
        result = self.run_module(
            "edge.preflight.site_operator", {"sources": sources, "request": request}, options.timeout
        )
        if "response" not in result:
            raise build_module_error(result)
        response = unpack_document(result["response"])
        if "error" in response:
            raise ReadError(response["error"]["kind"], response["error"]["message"])
        return cast(T, response["result"])
