"""Packs what travels between the controller and a site into one string.

Ansible would otherwise scan each value for secrets and templates, which takes seconds for a large cluster.
"""

from __future__ import annotations

import base64
import json
import zlib
from typing import Any


def pack_document(document: object, level: int = 1) -> str:
    """`level` is zlib's compression level."""
    return base64.b64encode(zlib.compress(json.dumps(document, separators=(",", ":")).encode(), level)).decode()


def unpack_document(packed: str) -> Any:
    return json.loads(zlib.decompress(base64.b64decode(packed)))
