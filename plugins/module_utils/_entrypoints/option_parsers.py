"""Validates options against their declarations. The controller has already loaded any YAML text and files."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from functools import partial
from typing import Any, Callable, TypeVar

from .._checks.table import CHECKS
from .._common import schema
from .._common.errors import InputError
from .._common.schema import Json, Validator, require_fields, require_list_of, require_map_of, validate_string
from .._kubernetes.pod_schema import EFFECT, parse_pod
from .._kubernetes.resources import parse_size
from .._model.analyzers import parse_specs
from .._model.kinds import parse_taints
from .._model.manifests import parse_manifests
from .._model.option_spec import OptionSpec, get_option_specs
from .._model.records import Manifests
from . import scalar_parsers as scalars

T = TypeVar("T")
Parser = Callable[[object], object]
_MAX_PATH_LENGTH = 1024
_MAX_URLS = 100


def parse_list(value: object, parse_item: Callable[[object], T]) -> list[T]:
    """Parse a list, one item, or text whose items are separated by commas or newlines."""
    if isinstance(value, str):
        value = [part for part in map(str.strip, re.split(r"[,\n]", value)) if part]
    return [parse_item(item) for item in (value if isinstance(value, list) else [value])]


def get_only_document(value: object) -> object:
    documents = [item for item in value if item is not None] if isinstance(value, list) else [value]
    if len(documents) != 1:
        raise InputError(f"it must hold one document, not {len(documents)}.")
    return documents[0]


def _parse_manifests(value: object) -> Manifests:
    manifests = parse_manifests([value])
    if value and not manifests["kinds"]:
        raise InputError("it holds no Kubernetes object. Did the command that renders it fail?")
    return manifests


def _parse_kubeconfig(value: object) -> str | Json:
    if isinstance(value, dict):
        return value
    paths = [scalars.parse_line(path) for path in (value if isinstance(value, list) else [value])]
    # Messages quote a path, so text that may be the content itself is refused without a quotation.
    if any(len(path) > _MAX_PATH_LENGTH or re.search(r": |[A-Za-z0-9+=]{100}", path) for path in paths):
        raise InputError("it is neither a path nor a kubeconfig in YAML, JSON or base64.")
    return os.pathsep.join(paths)


def _to_validator(parse: Parser) -> Validator:
    return lambda value, path: _parse_named(path, parse, value)


def _validate_label(value: object, path: str) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _validate_taint(value: object, path: str) -> object:
    if isinstance(value, str):  # The syntax of `kubectl taint`: key=value:Effect.
        pair, _, effect = value.rpartition(":")
        value = {"key": pair.partition("=")[0], "value": pair.partition("=")[2], "effect": effect}
    validators = {"key": validate_string, "value": _validate_label, "effect": EFFECT}
    return require_fields(validators, "key effect", closed=True)(value, path)


def _parse_node_pool(value: object) -> Json:
    validators = {
        "name": _validate_label,
        "allocatable": _to_validator(parse_size),
        "labels": require_map_of(_validate_label),
        "taints": require_list_of(_validate_taint),
    }
    pool = require_fields(validators, "name allocatable", closed=True)(value, "pool")
    if not {"cpu", "memory"} <= pool["allocatable"].keys():
        raise InputError(f"the allocatable of pool {pool['name']} needs both cpu and memory.")
    return {"labels": {}, **pool, "taints": parse_taints(pool)}


def _parse_check_name(value: object) -> str:
    return scalars.parse_choice(value, list(CHECKS))


def _parse_waiver(value: object) -> object:
    validators = {
        "check": _to_validator(_parse_check_name),
        "reason": validate_string,
        "why": validate_string,
        "until": _to_validator(scalars.parse_date),
    }
    return require_fields(validators, "check reason why until", closed=True)(value, "waiver")


def _parse_rules(value: object) -> object:
    """The controller passes True in place of each field that it templates later."""
    validators = {
        "name": validate_string,
        "status": schema.require_one_of("fail", "warn"),
        **dict.fromkeys(("that", "message", "remedy"), lambda value, path: True),
    }
    rules = require_list_of(require_fields(validators, "name that", closed=True))(value, "rules")
    statuses = {}
    for rule in rules:
        if rule["name"] in statuses:
            raise InputError(f"two rules are named {rule['name']}. Waivers and reports need distinct names.")
        statuses[rule["name"]] = rule.get("status", "fail")
    return [{"name": name, "status": status} for name, status in statuses.items()]


def _parse_waves(value: object) -> list[str]:
    entries = parse_list(value, scalars.parse_line)
    if not entries or not all(
        re.fullmatch(r"[1-9][0-9]*|([1-9][0-9]?|100)%|[\w.-]*[^\W\d][\w.-]*", e) for e in entries
    ):
        raise InputError(f"{value!r} is not a list of groups, counts and percentages such as [canary, '10%', '100%'].")
    return entries


def _parse_urls(value: object) -> list[str]:
    urls = list(dict.fromkeys(parse_list(value, scalars.parse_url)))
    if len(urls) > _MAX_URLS:
        raise InputError(f"it has more than {_MAX_URLS} URLs, which is the limit.")
    return urls


def _parse_group_percents(value: object) -> object:
    return require_map_of(_to_validator(scalars.parse_percent))(value, "it")


PARSERS: dict[str, Parser] = {
    "boolean": scalars.parse_boolean,
    "bytes": scalars.parse_byte_count,
    "chart_version": scalars.parse_chart_version,
    "check_names": partial(parse_list, parse_item=_parse_check_name),
    "count_or_percent": scalars.parse_count_or_percent,
    "group_percents": _parse_group_percents,
    "images": partial(parse_list, parse_item=scalars.parse_image_reference),
    "kubeconfig": _parse_kubeconfig,
    "label_selector": scalars.parse_label_selector,
    "line": scalars.parse_line,
    "lines": partial(parse_list, parse_item=scalars.parse_line),
    "manifests": _parse_manifests,
    "mapping": lambda value: schema.validate_mapping(value, "it"),
    "name": scalars.parse_object_name,
    "names": partial(parse_list, parse_item=scalars.parse_object_name),
    "node_pools": partial(parse_list, parse_item=_parse_node_pool),
    "path": scalars.parse_path,
    "paths": partial(parse_list, parse_item=scalars.parse_path),
    "percent": scalars.parse_percent,
    "pod": lambda value: parse_pod(get_only_document(value)),
    "positive_integer": scalars.parse_positive_integer,
    "positive_seconds": scalars.parse_positive_seconds,
    "preflight_specs": lambda value: parse_specs(schema.validate_list(value, "it")),
    "program_argument": scalars.parse_program_argument,
    "rules": _parse_rules,
    "seconds": scalars.parse_seconds,
    "size": parse_size,
    "text": lambda value: validate_string(value, "it").strip(),
    "urls": _parse_urls,
    "version": scalars.parse_dotted_version,
    "waivers": partial(parse_list, parse_item=_parse_waiver),
    "waves": _parse_waves,
}


def _parse_named(name: str, parse: Parser, value: object) -> object:
    try:
        return parse(value)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except RecursionError:
        raise InputError(f"{name}: it is nested too deeply.") from None


def convert_values(
    options_class: type, given: Mapping[str, object], prefix: str, get_parser: Callable[[OptionSpec], Parser]
) -> dict[str, Any]:
    """Apply each option's parser to its value in `given`. Omit the options that are not set."""
    return {
        name: _parse_named(prefix + name, get_parser(spec), given[name])
        for name, spec in get_option_specs(options_class).items()
        if given.get(name) is not None and (given[name] != "" or spec.allows_empty)
    }


def get_value_parser(spec: OptionSpec) -> Parser:
    return partial(scalars.parse_choice, choices=spec.choices) if spec.choices else PARSERS[spec.value_type]
