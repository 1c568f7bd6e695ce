"""Finds and reads the registry configuration of the containerd on this host, if the host is a node."""

from __future__ import annotations

import glob
import importlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ..._common.errors import ReadError
from ..._common.schema import Json, get_nested_value
from ..._model.records import NodeRecord
from .endpoint import DEFAULT_HOSTS_DIRECTORIES
from .toml import parse_toml

CONFIG_ERROR = "node_config"
_MAX_FILE_BYTES = 2**20
# The CRI plugin's name in configuration versions 3, 2 and 1.
_PLUGIN_NAMES = ("io.containerd.cri.v1.images", "io.containerd.grpc.v1.cri", "cri")


@dataclass(frozen=True)
class NodeConfig:
    path: Path
    # containerd's `registry` table. A registries.yaml has the same `mirrors` and `configs`.
    registry: Json = field(repr=False)
    hosts_directories: tuple[str, ...] = ()
    # Only the containerd of k3s and RKE2 rewrites repositories.
    supports_rewrites: bool = False
    # containerd before 1.7.32 ignores a hosts.toml that has no `host` table.
    requires_host_table: bool = False


@contextmanager
def translate_config_errors(path: Path) -> Iterator[None]:
    """Raise `ReadError(CONFIG_ERROR)` for any error in `path`, without the original text, which may quote a login."""
    try:
        yield
    except OSError as error:
        raise ReadError(CONFIG_ERROR, f"{error.filename or path}: {error.strerror}") from None
    except ReadError:
        raise
    except Exception:
        raise ReadError(CONFIG_ERROR, f"{path} has a value of an unexpected type or format") from None


def _read_text(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(_MAX_FILE_BYTES + 1)
    if len(content) > _MAX_FILE_BYTES:
        raise ReadError(CONFIG_ERROR, f"{path} exceeds {_MAX_FILE_BYTES} bytes")
    return content.decode()


def read_toml_file(path: Path) -> Json:
    text = _read_text(path)
    try:
        return parse_toml(text)
    except ValueError as error:
        raise ReadError(CONFIG_ERROR, f"{path}: {error}") from None


def read_node_config(node: NodeRecord, root: Path = Path("/")) -> NodeConfig | None:
    """Return None if the files under `root` are not those of the node's runtime, as with k3d, kind or CRI-O."""
    if not node.get("runtime", "").startswith("containerd://"):
        return None
    kubelet_version = node.get("kubelet_version", "")
    for distribution in ("k3s", "rke2"):
        if f"+{distribution}" in kubelet_version:
            return _read_rancher_config(node, root, distribution)
    if "microk8s.io/cluster" in node["labels"]:
        path = root / "var/snap/microk8s/current/args/containerd.toml"
    else:
        path = root / ("etc/k0s/containerd.toml" if "+k0s" in kubelet_version else "etc/containerd/config.toml")
    with translate_config_errors(path):
        try:
            config = read_toml_file(path)
        except FileNotFoundError:
            config = {}  # containerd then runs with its defaults.
        return _build_node_config(node, path, config)


def _read_rancher_config(node: NodeRecord, root: Path, distribution: str) -> NodeConfig | None:
    generated_path = root / f"var/lib/rancher/{distribution}/agent/etc/containerd/config.toml"
    with translate_config_errors(generated_path):
        try:
            return _build_node_config(node, generated_path, read_toml_file(generated_path))
        except (FileNotFoundError, PermissionError):
            pass  # Only root can read it, and --data-dir moves it. Its source is registries.yaml.
    path = root / f"etc/rancher/{distribution}/registries.yaml"
    with translate_config_errors(path):
        try:
            text = _read_text(path)
        except FileNotFoundError:
            return None
        try:
            yaml = importlib.import_module("yaml")
        except ImportError:
            raise ReadError(CONFIG_ERROR, f"{generated_path} can't be read, and {path} requires PyYAML") from None
        return NodeConfig(path, dict(yaml.safe_load(text) or {}), supports_rewrites=True)


def _build_node_config(node: NodeRecord, path: Path, config: Json) -> NodeConfig | None:
    runtime = node.get("runtime", "")
    version = tuple(int(number) for number in re.findall(r"[0-9]+", runtime)[:3])
    is_version_1 = version < (2,)
    if set(config.get("disabled_plugins", ())) & set(_PLUGIN_NAMES):
        return None  # This containerd is Docker's, and the node is one of its containers.
    imported_paths = [
        name for pattern in config.get("imports", ()) for name in sorted(glob.glob(str(path.parent / pattern)))
    ]
    registry: Json = {}
    for document in (config, *(read_toml_file(Path(name)) for name in imported_paths)):
        plugins = (get_nested_value(document, "plugins", name) for name in _PLUGIN_NAMES)
        for plugin in filter(None, plugins):
            # In containerd 1, an import replaces the plugin's whole table.
            registry = _merge_tables({} if is_version_1 else registry, plugin.get("registry", {}))
    directories = tuple(filter(None, registry.get("config_path", "").split(":")))
    if not directories and not is_version_1 and not registry.get("mirrors"):
        directories = DEFAULT_HOSTS_DIRECTORIES
    return NodeConfig(
        path, registry, directories, supports_rewrites="k3s" in runtime, requires_host_table=version < (1, 7, 32)
    )


def _merge_tables(base: Json, override: Json) -> Json:
    merged = dict(base)
    for key, value in override.items():
        merged[key] = _merge_tables(base.get(key, {}), value) if isinstance(value, dict) else value
    return merged
