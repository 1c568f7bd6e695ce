"""Reads a chart archive: its identity, its default values, and a digest of its content."""

import base64
import hashlib
import io
import json
import tarfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from ...module_utils._common.errors import InputError, ReadError
from ...module_utils._common.schema import Json
from ...module_utils._model.release import StoredRelease
from .._config.documents import load_documents
from .values import merge_values

# Helm's own limit.
_MAX_UNPACKED_BYTES = 100 * 2**20
_METADATA_FILES = ("Chart.yaml", "Chart.lock", "values.yaml", "values.schema.json")


@dataclass(frozen=True)
class ChartContent:
    # In base64.
    archive: str
    name: str
    version: str
    app_version: str
    # It covers the names and bytes of all files, and not their timestamps.
    digest: str
    # The templates and files that Helm stores with a release.
    file_digests: Mapping[str, str]
    own_values: Json
    # With each subchart's values under its name or alias.
    default_values: Json
    has_subcharts: bool
    # The compressed size of the files that Helm stores with a release.
    stored_bytes: int

    @property
    def description(self) -> str:
        """The description of a revision that deployed this content. Helm does not copy it to later revisions."""
        return f"Deployed by edge.preflight, chart sha256:{self.digest[:32]}"

    def matches_release(self, stored: StoredRelease) -> bool:
        if stored["description"] == self.description:
            return True
        is_own_revision = stored["description"].startswith(self.description[:-32])
        identity = stored["chart_name"], stored["chart_version"], stored["app_version"]
        return (
            not (is_own_revision or self.has_subcharts)
            and identity == (self.name, self.version, self.app_version)
            and (stored["file_digests"], stored["default_values"]) == (self.file_digests, self.own_values)
        )


@lru_cache(maxsize=4)
def read_chart_content(archive: str) -> ChartContent:
    try:
        files = _unpack_archive(base64.b64decode(archive))
        metadata = _load_mapping(files, "Chart.yaml")
        name, version, default_values = metadata["name"], metadata["version"], _collect_default_values(files)
    except (EOFError, InputError, LookupError, OSError, TypeError, tarfile.TarError, zlib.error) as error:
        cause = str(error) if isinstance(error, InputError) else "it is not a gzipped tar archive with a Chart.yaml."
        raise ReadError("chart_unreadable", f"The chart can't be read: {cause}") from None
    digests = {path: hashlib.sha256(content).hexdigest() for path, content in sorted(files.items())}
    stored_files = [
        base64.b64encode(content) for path, content in files.items() if not path.startswith(("charts/", "values.yaml"))
    ]
    return ChartContent(
        archive=archive,
        name=str(name),
        version=str(version),
        app_version=str(metadata.get("appVersion", "")),
        digest=hashlib.sha256(json.dumps(digests).encode()).hexdigest(),
        file_digests={path: digest for path, digest in digests.items() if path not in _METADATA_FILES},
        own_values=_load_mapping(files, "values.yaml"),
        default_values=default_values,
        has_subcharts=any(path.startswith("charts/") for path in files),
        stored_bytes=len(zlib.compress(b"".join(stored_files))),
    )


def _unpack_archive(content: bytes) -> dict[str, bytes]:
    """Return each file by its path below the chart's top directory."""
    files, total_size = {}, 0
    with tarfile.open(fileobj=io.BytesIO(content), mode="r|gz") as archive:
        for member in archive:
            total_size += member.size + tarfile.BLOCKSIZE
            if total_size > _MAX_UNPACKED_BYTES:
                raise InputError(f"it unpacks to over {_MAX_UNPACKED_BYTES >> 20} MiB, which is the limit.")
            if member.isfile() and (file := archive.extractfile(member)):
                files[member.name.partition("/")[2]] = file.read()
    return files


def _load_mapping(files: Mapping[str, bytes], path: str) -> Json:
    try:
        documents = load_documents(files.get(path, b"").decode("utf-8-sig", errors="replace"))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return next((document for document in documents if isinstance(document, dict)), {})


def _collect_default_values(files: Mapping[str, bytes]) -> Json:
    subcharts: dict[str, dict[str, bytes]] = {}
    for path, content in files.items():
        match path.split("/", 2):
            case ["charts", directory, inner_path]:
                subcharts.setdefault(directory, {})[inner_path] = content
            case ["charts", file_name] if file_name.endswith(".tgz"):
                subcharts[file_name] = _unpack_archive(content)
    dependencies = _load_mapping(files, "Chart.yaml").get("dependencies") or ()
    inherited: Json = {}
    for subchart in subcharts.values():
        name, values = _load_mapping(subchart, "Chart.yaml").get("name"), _collect_default_values(subchart)
        aliases = [item.get("alias", name) for item in dependencies if item.get("name") == name]
        inherited = merge_values(inherited, {"global": values.get("global") or {}})
        inherited.update(dict.fromkeys(map(str, aliases or [name]), values))
    return merge_values(inherited, _load_mapping(files, "values.yaml"))
