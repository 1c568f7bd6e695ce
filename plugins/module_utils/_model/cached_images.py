"""Matches an image against those that a node lists."""

from __future__ import annotations

from .._kubernetes.images import Image, is_image, parse_image
from .records import NodeRecord


def has_cached_image(node: NodeRecord, image: Image) -> bool:
    # A runtime lists an untagged image as <none>.
    names = (name for name in node["images"] if name.endswith(image.version) and is_image(name))
    return any(str(parse_image(name)) == str(image) for name in names)
