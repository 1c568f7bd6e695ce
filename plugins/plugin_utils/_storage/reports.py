"""Loads a stored report."""

from pathlib import Path
from typing import cast

from ...module_utils._common import schema
from ...module_utils._common.errors import InputError
from ...module_utils._common.schema import require_fields, require_list_of, require_map_of, validate_string
from .._config.documents import read_documents
from .migrations import REPORT_MIGRATIONS, migrate_document
from .records import REPORT_FORMAT, Report, Verdict
from .snapshots import validate_timestamp

REPORT_FILE_NAME = "report.json"
_CAUSE = require_fields(dict.fromkeys(("check", "reason", "summary"), validate_string), "check reason summary")
_SITE = require_fields(
    {
        "verdict": schema.require_one_of(*Verdict),
        "taken_at": validate_timestamp,
        "checks": schema.validate_mapping,
        "causes": require_list_of(_CAUSE),
        "source": validate_string,
    },
    "verdict taken_at checks source",
)
_REPORT = require_fields(
    {"format": schema.validate_integer, "generated_at": validate_timestamp, "sites": require_map_of(_SITE)},
    "format generated_at sites",
)


def validate_report(name: str, document: object) -> Report:
    try:
        document = migrate_document(document, REPORT_FORMAT, REPORT_MIGRATIONS)
        _REPORT(document, "")
    except InputError as error:
        raise InputError(f"{name} is not a usable report: {error}") from None
    # Release 0.1.0 wrote none of these keys.
    return cast(Report, {"baseline_at": None, "changes": {}, "waves": [], **cast(Report, document)})


def load_report(path: Path) -> Report:
    """`path` is a report file, or the directory that holds it."""
    documents = read_documents(path / REPORT_FILE_NAME if path.is_dir() else path)
    return validate_report(str(path), documents[0] if documents else {})
