"""Removes credentials from the text of other programs and servers."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Collection, Iterator
from urllib.parse import quote

MASK = "********"
# A shorter secret is masked only as a whole word.
_MIN_SUBSTRING_LENGTH = 6
_URL_LOGIN = re.compile(r"(?<=://)[^/\s\"']+@")
_URL_QUERY = re.compile(r"(://[^\s\"'?]{1,2000}\?)(?!timeout=|dryRun=|fieldManager=)[^\s\"']+")
# A patch error quotes the whole object, as escaped JSON or as a Go map. It can hold values that the chart generated.
_QUOTED_OBJECT = re.compile(r'(?<=Invalid value: )"(?:\{|map\[)(?:[^"\\]|\\.)*"?')
_SECRET_DATA = re.compile(r'\b((?:data|stringData)\\*"?: ?(?:\{|map\[))[^}\]]*')
_BASE64_RUN = re.compile(r"[A-Za-z0-9+/]{8,}={0,2}")


def redact_text(text: str, secrets: Collection[str] = ()) -> str:
    """Mask URL logins and queries, quoted Secret data, and `secrets` in plain, escaped and base64 form."""
    text = _URL_QUERY.sub(rf"\1{MASK}", _URL_LOGIN.sub(f"{MASK}@", text))
    text = _SECRET_DATA.sub(rf"\1{MASK}", _QUOTED_OBJECT.sub(f'"{MASK}"', text))
    long_secrets = [secret.encode(errors="replace") for secret in secrets if len(secret) >= _MIN_SUBSTRING_LENGTH]
    text = _BASE64_RUN.sub(lambda run: MASK if _contains_encoded_secret(run[0], long_secrets) else run[0], text)
    for form in sorted({form for secret in secrets for form in _list_forms(secret)}, key=len, reverse=True):
        if len(form) >= _MIN_SUBSTRING_LENGTH:
            text = text.replace(form, MASK)
        elif form in text:
            text = re.sub(rf"(?<![\w-]){re.escape(form)}(?![\w-])", MASK, text)
    return text


def _list_forms(secret: str) -> Iterator[str]:
    for part in {secret, *secret.splitlines()}:
        if part.strip():
            encoded = part.encode(errors="replace")
            escaped = json.dumps(part, ensure_ascii=False)[1:-1]
            yield from (part.strip(), escaped, json.dumps(escaped)[1:-1], json.dumps(part)[1:-1])
            yield from (quote(encoded, safe=""), base64.b64encode(encoded).decode())


def _contains_encoded_secret(run: str, secrets: list[bytes], depth: int = 2) -> bool:
    """A secret can be part of a longer encoded value, such as `user:password` inside a Docker config."""
    digits = run.rstrip("=")
    decoded = base64.b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==")
    inner_runs = _BASE64_RUN.findall(decoded.decode("latin-1")) if depth > 1 else ()
    return any(secret in decoded for secret in secrets) or any(
        _contains_encoded_secret(inner, secrets, depth - 1) for inner in inner_runs
    )
