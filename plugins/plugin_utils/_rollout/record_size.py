"""Estimates the size of Helm's record of a release, which must fit in one Secret."""

import json
import zlib

from ...module_utils._common.schema import Json
from ...module_utils._model.dry_run import Rejection, RejectionCause
from .chart_content import ChartContent

_MAX_RECORD_BYTES = 2**20


def find_oversized_record(
    content: ChartContent, values: Json, templates: list[Json], namespace: str
) -> list[Rejection]:
    """Helm stores gzipped JSON in base64. The estimate omits the manifest's comments and the release's metadata."""
    compressed_bytes = content.stored_bytes + len(zlib.compress(json.dumps([values, templates]).encode()))
    record_bytes = compressed_bytes * 4 // 3
    if record_bytes <= _MAX_RECORD_BYTES:
        return []
    message = f"it would hold about {record_bytes >> 10} KiB, and the limit is {_MAX_RECORD_BYTES >> 10} KiB"
    cause = str(RejectionCause.RECORD_TOO_LARGE)
    return [{"cause": cause, "verb": "create", "title": "Helm's record", "namespace": namespace, "message": message}]
