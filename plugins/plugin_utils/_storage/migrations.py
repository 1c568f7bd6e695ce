"""Brings a stored document to the current format.

A change that adds a key needs only a default where the document is loaded. Any other change raises the format number
and adds a function here, with a file of the old format in tests/stored.
"""

from collections.abc import Callable, Mapping

from ...module_utils._common.errors import InputError
from ...module_utils._common.schema import Json, get_nested_value

type Migrations = Mapping[int, Callable[[Json], Json]]

# Each function converts the format of its key to the next one.
SNAPSHOT_MIGRATIONS: Migrations = {}
REPORT_MIGRATIONS: Migrations = {}


def migrate_document(document: object, current_format: int, migrations: Migrations) -> object:
    """Run before any validation, because another format may have other keys."""
    stored_format = get_nested_value(document, "format")
    if not isinstance(document, dict) or not isinstance(stored_format, int):
        return document
    if not 1 <= stored_format <= current_format:
        raise InputError(f"it has format {stored_format}, which needs a later edge.preflight.")
    for number in range(stored_format, current_format):
        document = {**migrations[number](document), "format": number + 1}
    return document
