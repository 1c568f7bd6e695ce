"""Validators that name the invalid field of a document, and keep only the declared fields."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable

from .errors import InputError, find_close_match, format_suggestion

Json = dict[str, Any]
Validator = Callable[[Any, str], Any]

_TYPE_NAMES = {
    str: "text",
    bool: "true or false",
    int: "a whole number",
    float: "a decimal number",
    list: "a list",
    dict: "a mapping",
    type(None): "empty",
}


def require_type(*types: type) -> Validator:
    # The value is never quoted: it may be a misplaced password.
    def validate_value(value: object, path: str) -> object:
        if type(value) not in types:
            actual_type = _TYPE_NAMES.get(type(value), type(value).__name__)
            raise InputError(f"{path or 'the document'} must be {_TYPE_NAMES[types[0]]}, not {actual_type}.")
        return value

    return validate_value


validate_string, validate_integer, validate_boolean, validate_list, validate_mapping = (
    require_type(str),
    require_type(int),
    require_type(bool),
    require_type(list),
    require_type(dict),
)


def require_accepted_by(check: Callable[[Any], object]) -> Validator:
    """Return a validator that calls `check`, and prefixes its InputError with the path."""

    def validate_value(value: object, path: str) -> object:
        try:
            check(value)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return value

    return validate_value


def require_one_of(*choices: str) -> Validator:
    def validate_value(value: object, path: str) -> object:
        if value not in choices:
            choice_list = ", ".join(filter(None, choices))
            raise InputError(
                f"{path} is {value!r}, but must be one of {choice_list}.{format_suggestion(str(value), choices)}"
            )
        return value

    return validate_value


def require_range(minimum: int, maximum: int) -> Validator:
    def validate_value(value: object, path: str) -> object:
        if not minimum <= validate_integer(value, path) <= maximum:
            raise InputError(f"{path} is {value}, but must be from {minimum} to {maximum}.")
        return value

    return validate_value


def require_list_of(validate_element: Validator) -> Validator:
    return lambda value, path: [
        validate_element(element, f"{path}[{index}]") for index, element in enumerate(validate_list(value, path))
    ]


def require_map_of(validate_element: Validator) -> Validator:
    return lambda value, path: {
        str(key): validate_element(element, f"{path}.{key}")
        for key, element in validate_mapping(value, path).items()
        if element is not None
    }


def require_fields(
    validators: Mapping[str, Validator], required: str = "", ignored: str = "", *, closed: bool = False
) -> Validator:
    """Return a validator of a mapping. `required` and `ignored` are space-separated field names.

    Kubernetes gains fields with each release, so unless `closed`, an unknown one is an error only if it resembles
    a key of `validators`. `ignored` names the real fields that do.
    """
    required_keys, ignored_keys = required.split(), set(ignored.split())

    def validate_value(value: object, path: str) -> Json:
        prefix = f"{path}." if path else ""
        validated = {}
        for key, element in validate_mapping(value, path).items():
            if key in validators:
                if element is not None:
                    validated[key] = validators[key](element, prefix + key)
            elif key not in ignored_keys and (closed or find_close_match(str(key), validators, cutoff=0.87)):
                raise InputError(f"{prefix}{key} is not a known field.{format_suggestion(str(key), validators)}")
        for key in required_keys:
            if validated.get(key) in (None, "", []):
                raise InputError(f"{prefix}{key} is missing.")
        return validated

    return validate_value


def get_nested_value(document: object, *keys: str) -> Any:
    """Return the value at the path `keys`, or None."""
    for key in keys:
        if not isinstance(document, dict):
            return None
        document = document.get(key)
    return document


def drop_empty_values(**values: object) -> Json:
    """Return the truthy `values`. Records omit the others to stay small."""
    return {key: value for key, value in values.items() if value}
