"""Turns the values of variables, or a module's arguments, into validated options."""

import base64
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from ...module_utils._common.errors import InputError, find_close_match
from ...module_utils._entrypoints.option_parsers import Parser, convert_values, get_only_document, get_value_parser
from ...module_utils._entrypoints.scalar_parsers import parse_path
from ...module_utils._model.option_spec import OptionSpec
from ...module_utils._model.options import Options
from .documents import load_documents, read_documents
from .specs import find_specs

_DOCUMENT_TYPES = ("pod", "manifests", "documents")
# Other types are single values, whose text may start with a bracket.
_SCALAR_TYPES = ("line", "name", "text", "path", "program_argument", "chart_version")
_SIZE_RESOURCES = ("cpu", "memory", "ephemeral-storage")


def _is_flow_collection(value: object) -> bool:
    return isinstance(value, str) and value.lstrip()[:1] in ("[", "{")


def _load_sources(value: object) -> list[object]:
    """Load objects, YAML or JSON text, a path on the controller, or a list of these."""
    if isinstance(value, list):
        return [*_load_sources(item) for item in value]
    if not isinstance(value, str):
        return [value]
    is_path = "\n" not in value.strip() and not _is_flow_collection(value) and ": " not in value
    return read_documents(Path(parse_path(value))) if is_path else load_documents(value)


def _load_specs(value: object) -> object:
    specs = find_specs(_load_sources(value))
    if value and not specs:
        raise InputError("it holds no Preflight document of troubleshoot.sh, bare or in a labelled Secret.")
    return specs


def _load_kubeconfig(value: object) -> object:
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        decoded = base64.b64decode("".join(value.split()), validate=True).decode()
        value = decoded if "clusters" in decoded else value
    if "\n" not in value.strip() and not _is_flow_collection(value):
        return value
    document = get_only_document(load_documents(value))
    if not isinstance(document, dict | list):
        raise InputError("it is neither a path nor a kubeconfig in YAML, JSON or base64.")
    return document


def _get_loader(spec: OptionSpec) -> Parser:
    if spec.value_type in _DOCUMENT_TYPES:
        # A file without documents must stay distinct from an empty list.
        return lambda value: _load_sources(value) or ([None] if value else [])
    if spec.value_type == "preflight_specs":
        return _load_specs
    if spec.value_type == "kubeconfig":
        return _load_kubeconfig
    is_structured = spec.value_type not in _SCALAR_TYPES
    return lambda value: load_documents(str(value))[0] if is_structured and _is_flow_collection(value) else value


def load_values(options_class: type, given: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    """Replace YAML text and controller-side paths by their content, which a site could not load."""
    return convert_values(options_class, given, prefix, _get_loader)


def parse_values[T](options_class: type[T], given: Mapping[str, object], prefix: str = "") -> T:
    return options_class(
        **convert_values(options_class, load_values(options_class, given, prefix), prefix, get_value_parser)
    )


def parse_options(given: Mapping[str, object], prefix: str = "") -> Options:
    return parse_values(Options, given, prefix)


def validate_spelling(variable_names: Iterable[str], prefix: str, option_names: Iterable[str]) -> None:
    """Operators have their own variables with these prefixes, so only a near miss is an error."""
    known_names = frozenset(option_names)
    for variable_name in variable_names:
        if intended_name := _find_intended_name(variable_name, prefix, known_names):
            raise InputError(f"{variable_name} is not a known variable. Did you mean {prefix}{intended_name}?")


@cache
def _find_intended_name(variable_name: str, prefix: str, known_names: frozenset[str]) -> str | None:
    head, _, name = variable_name.partition("_")
    if f"{head}_" != prefix:
        return name if name in known_names and find_close_match(f"{head}_", [prefix], cutoff=0.85) else None
    if name in known_names or name.startswith(tuple(f"{known}_" for known in known_names)):
        return None
    # `client_tests` or `preflight_soak_` are likelier an operator's own than `preflight_requets` is.
    return find_close_match(name, known_names, cutoff=0.8 if len(name) > 5 else 0.85)


def validate_extra_variables(extra_variables: Mapping[str, object], variable_names: Iterable[str]) -> None:
    """Ansible splits `-e 'name=a, b'` at the space, and stores the rest under another name or under `_raw_params`."""
    remainders = [name for name in ("_raw_params", *_SIZE_RESOURCES) if name in extra_variables]
    names = list(extra_variables)
    for name in set(variable_names) & extra_variables.keys():
        value = extra_variables[name]
        next_name = next(iter(names[names.index(name) + 1 :]), None)
        is_size = name.endswith(("requests", "reserve")) and next_name in _SIZE_RESOURCES
        if remainders and isinstance(value, str) and (value.endswith(",") or is_size):
            raise InputError(
                f"{name}: Ansible split its value at a space after {value!r}. Remove the space, or quote the value."
            )
