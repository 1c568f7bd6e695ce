"""Reads the documents of a dump: one file, a directory or an archive of kubectl's output, or a support bundle."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ...module_utils._common.errors import InputError
from ...module_utils._common.schema import get_nested_value
from .._config.documents import MAX_JSON_BYTES, decode_documents, read_documents
from .file_trees import TreeFile, is_file_tree, open_file_tree
from .support_bundles import RESOURCES_DIRECTORY, VERSION_PATH, convert_bundle_files, get_file_kind

_DOCUMENT_SUFFIXES = (".json", ".yaml", ".yml")


@dataclass(frozen=True)
class Dump:
    documents: list[object]
    modified_at: float
    server_version: str | None = None
    # By kind, why the dump lacks some of its objects.
    partial_kinds: Mapping[str, str] = field(default_factory=dict)


def read_dump(path: Path) -> Dump:
    if not is_file_tree(path):
        return Dump(read_documents(path), path.stat().st_mtime)
    try:
        with open_file_tree(path) as all_files:
            # macOS adds a ._NAME file for each file that it archives.
            files = [file for file in all_files if not file.path.name.startswith(".")]
            roots = {file.path.parent for file in files if file.path.stem == "nodes" and _has_documents(file)}
            if len(roots) > 1:
                raise InputError(f"it holds {len(roots)} dumps, such as {min(roots)} and {max(roots)}. Name one.")
            bundle_roots = {
                parent.parent for file in files for parent in file.path.parents if parent.name == RESOURCES_DIRECTORY
            }
            return _read_bundle(files, min(bundle_roots)) if bundle_roots else _read_kubectl_files(files)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _has_documents(file: TreeFile) -> bool:
    is_custom_resource = "custom-resources" in file.path.parts
    return file.path.suffix.lower() in _DOCUMENT_SUFFIXES and file.path.stem != "events" and not is_custom_resource


def _read_kubectl_files(files: list[TreeFile]) -> Dump:
    files = list(filter(_has_documents, files))
    documents = [document for file_documents in _load_files(files).values() for document in file_documents]
    if sum(get_nested_value(document, "format") is not None for document in documents) > 1:
        raise InputError("it holds several snapshots. Name one, as in DIRECTORY/{{ inventory_hostname }}.json.")
    return Dump(documents, min(file.modified_at for file in files))


def _read_bundle(files: list[TreeFile], root: PurePosixPath) -> Dump:
    files = [
        file
        for file in files
        if file.path == root / VERSION_PATH
        or (file.path.is_relative_to(root) and get_file_kind(file.path.relative_to(root)))
    ]
    contents = {path.relative_to(root): next(iter(documents), None) for path, documents in _load_files(files).items()}
    version = get_nested_value(contents.get(PurePosixPath(VERSION_PATH)), "info", "gitVersion")
    documents, partial_kinds = convert_bundle_files(contents)
    return Dump(documents, min(file.modified_at for file in files), version, partial_kinds)


def _load_files(files: list[TreeFile]) -> dict[PurePosixPath, list[object]]:
    if not files:
        raise InputError("it holds no JSON or YAML file of Kubernetes objects.")
    if sum(file.size for file in files) > MAX_JSON_BYTES:
        raise InputError("its object files total over 1 GiB, which is the limit.")
    documents_by_path = {}
    for file in files:
        try:
            documents_by_path[file.path] = decode_documents(file.read_content())
        except InputError as error:
            raise InputError(f"{file.path}: {error}") from None
    return documents_by_path
