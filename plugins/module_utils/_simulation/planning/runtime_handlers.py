"""Whether a node's container runtime has the handler of a RuntimeClass. k3s creates classes for absent runtimes too."""

from __future__ import annotations

from ..._model.records import NodeRecord
from ..._model.site import Site


def find_nodes_without_handler(site: Site, class_name: str | None, nodes: list[NodeRecord]) -> list[str]:
    """Return the names of the `nodes` that report their handlers, and lack that of RuntimeClass `class_name`."""
    if not class_name or "runtimeclasses" not in site.snapshot:
        return []
    runtime_class = site.get_runtime_classes().get(class_name)
    # Manifests that create the class may also install its runtime.
    handler = runtime_class.get("handler") if runtime_class and not runtime_class.get("new") else None
    return [node["name"] for node in nodes if handler and handler not in node.get("runtime_handlers", [handler])]
