"""Saves a site's snapshot, and loads a saved snapshot or a dump."""

import json
from pathlib import Path
from typing import cast
from urllib.parse import quote

from ...module_utils._collectors.dump import build_snapshot_from_dump
from ...module_utils._common import schema
from ...module_utils._common.errors import InputError
from ...module_utils._common.schema import require_fields, validate_string
from ...module_utils._model.options import Options
from ...module_utils._model.records import Snapshot
from ...module_utils._model.snapshot import FORMAT, format_timestamp, get_age_seconds
from .atomic_write import write_atomically
from .dumps import read_dump
from .migrations import SNAPSHOT_MIGRATIONS, migrate_document


def validate_timestamp(value: object, path: str) -> object:
    try:
        get_age_seconds(validate_string(value, path))
    except TypeError, ValueError:
        raise InputError(f"{path} is not a time with a zone.") from None
    return value


def _require_records(required_keys: str) -> schema.Validator:
    keys = frozenset(required_keys.split())

    def validate_records(value: object, path: str) -> object:
        for index, record in enumerate(schema.validate_list(value, path)):
            if missing_keys := keys - schema.validate_mapping(record, path).keys():
                raise InputError(f"{path}[{index}].{min(missing_keys)} is missing.")
        return value

    return validate_records


_READ_ERROR = require_fields({"kind": validate_string, "message": validate_string}, "kind message")
_SNAPSHOT = require_fields(
    {
        "format": schema.validate_integer,
        "taken_at": validate_timestamp,
        "source": validate_string,
        "connection": schema.validate_mapping,
        "errors": schema.require_map_of(_READ_ERROR),
        "nodes": _require_records("name labels cordoned ready taints capacity allocatable"),
        "pods": _require_records("name namespace node labels requests limits priority standing"),
        "deployments": _require_records("name namespace release settings selector images secrets account"),
    },
    "format taken_at source connection errors",
)


def save_snapshot(options: Options, site_name: str, snapshot: Snapshot) -> None:
    """Do nothing unless `snapshot_dir` is set. A read that failed does not replace the last one that succeeded."""
    if options.snapshot_dir and not options.snapshot_file and {"nodes", "pods"} <= snapshot.keys():
        path = Path(options.snapshot_dir, f"{quote(site_name, safe='')}.json")
        write_atomically({path: json.dumps(snapshot, separators=(",", ":"))})


def validate_snapshot(document: object) -> Snapshot:
    document = migrate_document(document, FORMAT, SNAPSHOT_MIGRATIONS)
    _SNAPSHOT(document, "snapshot")
    return cast(Snapshot, document)


def load_saved_site(path: Path, options: Options) -> Snapshot:
    dump = read_dump(path)
    documents = [document for document in dump.documents if document is not None]
    try:
        if len(documents) == 1 and schema.get_nested_value(documents[0], "format") is not None:
            return validate_snapshot(documents[0])
        if not documents:
            raise InputError("it is empty.")
        snapshot = build_snapshot_from_dump(documents, options, dump.server_version, dump.partial_kinds)
        return {**snapshot, "taken_at": format_timestamp(dump.modified_at)}
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
