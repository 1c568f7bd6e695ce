"""Loads YAML and JSON as people save it, within limits."""

import gzip
import json
import math
import os
import re
import zlib
from pathlib import Path
from typing import BinaryIO

import yaml

from ...module_utils._common.errors import InputError
from .pipes import open_input, read_limited
from .tool_output import strip_tool_output

MAX_JSON_BYTES = 2**30
MAX_YAML_BYTES = 64 * 2**20
_MAX_VALUES_FROM_ALIASES = 1_000_000
_NON_SPACE = re.compile(r"\S")


class _Loader(yaml.CSafeLoader):
    """Loads as Kubernetes does: a bare date or `=` is a string."""

    def construct_document(self, node: yaml.Node) -> object:
        _validate_node_graph(node)
        return super().construct_document(node)


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


class ManifestLoader(_Loader):
    """Also resolves plain scalars as Go's YAML library does: `n` is false, `1e3` a number, and `22:30` a string."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> object:
        if isinstance(node, yaml.ScalarNode) and not node.style:
            if node.tag.endswith((":int", ":float")) and ":" in node.value:
                return node.value
            if node.tag.endswith(":str") and node.end_mark.index - node.start_mark.index == len(node.value):
                return _resolve_go_scalar(node.value)
        return super().construct_object(node, deep)


def _resolve_go_scalar(text: str) -> object:
    if text in ("y", "Y", "n", "N"):
        return text in "yY"
    if re.fullmatch(r"[-+]?0o[0-7]+", text):
        return int(text, 8)
    if re.fullmatch(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?", text) and math.isfinite(
        number := float(text)
    ):
        return int(number) if number.is_integer() else number
    return text


def read_documents(path: Path) -> list[object]:
    try:
        with open_input(path) as file:
            return decode_documents(_read_content(file, is_compressed=path.suffix == ".gz"))
    except (EOFError, OSError, zlib.error) as error:
        raise InputError(f"{path} can't be read: {getattr(error, 'strerror', None) or error}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read_content(file: BinaryIO, *, is_compressed: bool) -> bytes:
    if os.fstat(file.fileno()).st_size <= MAX_JSON_BYTES:
        content = read_limited(gzip.GzipFile(fileobj=file) if is_compressed else file, MAX_JSON_BYTES)
        if len(content) <= MAX_JSON_BYTES:
            return content
    raise InputError("it is over 1 GiB, which is the limit.")


def decode_documents(content: bytes) -> list[object]:
    # PowerShell's > writes UTF-16. A byte that is not UTF-8 can only be in a comment, an annotation or a log.
    text = content.decode(json.detect_encoding(content), errors="replace")
    del content
    return load_documents(text)


def load_documents(text: str, loader: type[_Loader] = _Loader) -> list[object]:
    text = strip_tool_output(text)
    try:
        try:
            return _load_json_stream(text)
        except ValueError as error:
            if len(text) > MAX_YAML_BYTES:
                raise InputError(f"it is not JSON ({error}), and over 64 MiB, which is the limit for YAML.") from None
        return list(yaml.load_all(text, loader))
    except RecursionError:
        raise _build_depth_error() from None
    except (yaml.YAMLError, LookupError, ValueError) as error:
        # The error's own text quotes the line, which may hold a secret.
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        if "nesting depth" in str(problem):
            raise _build_depth_error() from None
        location = f" at line {mark.line + 1}" if mark else ""
        cause = problem or "it has an invalid character or tag"
        raise InputError(f"it is not valid YAML or JSON{location}: {cause}.") from None


def _load_json_stream(text: str) -> list[object]:
    """The outputs of several commands may follow one another."""
    documents, position, decoder = [], 0, json.JSONDecoder()
    while start := _NON_SPACE.search(text, position):
        document, position = decoder.raw_decode(text, start.start())
        documents.append(document)
    return documents


def _validate_node_graph(root: yaml.Node) -> None:
    """Refuse what the library accepts: aliases that expand without bound, and documents joined without `---`."""
    expanded_sizes: dict[int, int] = {}
    alias_value_count = 0

    def measure_node(node: yaml.Node) -> int:
        nonlocal alias_value_count
        if isinstance(node, yaml.ScalarNode):
            return 1
        if id(node) in expanded_sizes:
            alias_value_count += expanded_sizes[id(node)]
            if alias_value_count > _MAX_VALUES_FROM_ALIASES:
                raise InputError(f"its aliases expand to over {_MAX_VALUES_FROM_ALIASES} values, which is the limit.")
            return expanded_sizes[id(node)]
        expanded_sizes[id(node)] = _MAX_VALUES_FROM_ALIASES + 1  # An alias to a node from inside it is a cycle.
        children = node.value
        if isinstance(node, yaml.MappingNode):
            kind_keys = [key for key, _ in node.value if key.value == "kind"]
            if len(kind_keys) > 1:
                line = kind_keys[1].start_mark.line + 1
                raise InputError(f"line {line} gives `kind` a second time. Put a line of --- between two documents.")
            children = [*pair for pair in node.value]
        expanded_sizes[id(node)] = 1 + sum(map(measure_node, children))
        return expanded_sizes[id(node)]

    measure_node(root)


def _build_depth_error() -> InputError:
    return InputError("it nests deeper than the parser allows, which is the limit.")
