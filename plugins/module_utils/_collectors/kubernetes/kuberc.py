"""The policy with which a user's kuberc restricts credential plugins, as kubectl does from 1.35."""

from __future__ import annotations

import importlib
import os
import shutil
from pathlib import Path

from ..._common.errors import ReadError
from ..._common.schema import Json

_POLICY_FIELD = "credentialPluginPolicy"


def _get_kuberc_path() -> Path:
    return Path(os.environ.get("KUBERC") or os.path.expanduser("~/.kube/kuberc"))


def read_plugin_policy() -> bytes | None:
    """Return the content of the kuberc if it mentions a policy."""
    if os.environ.get("KUBERC") == "off":
        return None
    try:
        content = _get_kuberc_path().read_bytes()
    except OSError:
        return None
    return content if _POLICY_FIELD.encode() in content else None


def validate_plugin_command(command: str) -> None:
    """Raise ReadError if the kuberc forbids `command`. This needs PyYAML if the kuberc has a policy."""
    if not (content := read_plugin_policy()):
        return
    yaml = importlib.import_module("yaml")
    try:
        preferences: Json = next(filter(None, yaml.safe_load_all(content)), {})
        policy = preferences.get(_POLICY_FIELD) or "AllowAll"
        names = [entry.get("command") or entry["name"] for entry in preferences.get("credentialPluginAllowlist") or ()]
        allowed_commands = {*names, *filter(None, map(shutil.which, names))}
    except (AttributeError, LookupError, TypeError, yaml.YAMLError):
        raise ReadError("kubeconfig", f"{_get_kuberc_path()} is not a valid kuberc") from None
    if policy != "AllowAll" and (
        policy != "Allowlist" or allowed_commands.isdisjoint((command, shutil.which(command)))
    ):
        message = f"{_POLICY_FIELD} {policy} in {_get_kuberc_path()} forbids the credential plugin {command}"
        raise ReadError("kubeconfig", message)
