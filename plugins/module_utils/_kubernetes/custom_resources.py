"""Validates a custom resource against a CustomResourceDefinition that the API server does not have yet."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from .._common.schema import Json, get_nested_value

_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
}


def find_definition(definitions: Iterable[Json], document: Json) -> tuple[Json, Json] | None:
    """Return the spec and the version entry of the definition that serves the kind of `document`."""
    for definition in definitions:
        spec = definition.get("spec") or {}
        for version in spec.get("versions") or ():
            api_version = f"{spec.get('group')}/{version.get('name')}"
            kind = get_nested_value(spec, "names", "kind")
            if version.get("served") and (api_version, kind) == (document["apiVersion"], document["kind"]):
                return spec, version
    return None


def find_schema_violations(schema: Json, value: object, path: str = "") -> Iterator[str]:
    """Check types, required fields, enums and bounds. No message quotes `value`, which could be a credential."""
    actual_type = int if isinstance(value, float) and value.is_integer() else type(value)
    if actual_type not in _TYPES.get(schema.get("type", ""), (actual_type,)):
        yield f"{path} must be of type {schema['type']}"
    elif "enum" in schema and value not in schema["enum"]:
        yield f"{path} must be one of {', '.join(map(str, schema['enum']))}"
    elif isinstance(value, (int, float)):
        if not schema.get("minimum", value) <= value <= schema.get("maximum", value):
            yield f"{path} is outside its minimum or maximum"
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from find_schema_violations(schema.get("items") or {}, item, f"{path}[{index}]")
    elif isinstance(value, dict):
        yield from _find_field_violations(schema, value, f"{path}." if path else "")


def _find_field_violations(schema: Json, value: Json, prefix: str) -> Iterator[str]:
    properties, additional = schema.get("properties") or {}, schema.get("additionalProperties")
    for name in schema.get("required") or ():
        field_schema = properties.get(name) or {}
        is_set = value.get(name) is not None or (name in value and field_schema.get("nullable"))
        if not is_set and "default" not in field_schema:
            yield f"{prefix}{name} is required"
    for name, item in value.items():
        field_schema = properties.get(name, additional)
        # The server drops a null and an unknown field, and the status of a new object.
        if item is not None and isinstance(field_schema, dict) and prefix + name != "status":
            yield from find_schema_violations(field_schema, item, prefix + name)
