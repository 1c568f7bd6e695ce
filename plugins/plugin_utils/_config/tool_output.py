"""Removes the text that Helm and kubectl print between documents. Line numbers are preserved."""

import re

from ...module_utils._common.errors import InputError

# `helm template` prints these two lines for a chart from an OCI registry.
_HELM_PULL = re.compile(r"^Pulled: \S+\r?\nDigest: sha256:[0-9a-f]{64}(?=\r?$)", re.MULTILINE)
_LOG_PREFIX = "==== START logs for container "
_LOG_START = re.compile(rf"^{_LOG_PREFIX}(\S+ of pod \S+) ====", re.MULTILINE)


def strip_tool_output(text: str) -> str:
    # A substring search is much faster than a regular expression on a large dump.
    if _LOG_PREFIX in text:
        text = _strip_container_logs(text)
    return _HELM_PULL.sub("\n", text) if "Pulled: " in text else text


def _strip_container_logs(text: str) -> str:
    """Remove the logs of `kubectl cluster-info dump`. A log's last line may lack its newline."""
    parts, position = [], 0
    while start := _LOG_START.search(text, position):
        end_marker = f"==== END logs for container {start[1]} ===="
        end_index = text.find(end_marker, start.end())
        if end_index < 0:
            raise InputError(f"it is truncated in the log of container {start[1][:200]}.")
        parts += [text[position : start.start()], "\n" * text.count("\n", start.start(), end_index)]
        position = end_index + len(end_marker)
    return "".join([*parts, text[position:]])
