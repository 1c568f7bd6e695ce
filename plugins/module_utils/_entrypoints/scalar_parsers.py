"""Parsers for single values, which arrive typed from YAML or as text from an INI inventory or `-e`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from urllib.parse import quote, urlsplit

from .._common.errors import InputError, format_suggestion
from .._kubernetes.images import parse_image
from .._kubernetes.quantity import MI, parse_quantity

_LABEL_TERM = r"\s*(!?[\w./-]+|[\w./-]+\s*(==?|!=)\s*[\w.-]*|[\w./-]+\s+(in|notin)\s*\([\w.,\s-]+\))\s*"
_BOOLEANS = {
    **dict.fromkeys(("y", "yes", "on", "1", "1.0", "true", "t"), True),
    **dict.fromkeys(("n", "no", "off", "0", "0.0", "false", "f"), False),
}


def parse_line(value: object) -> str:
    if type(value) not in (str, int) or not str(value).strip().isprintable():
        raise InputError("it must be one line of text.")
    return str(value).strip()


def parse_boolean(value: object) -> bool:
    try:
        return _BOOLEANS[str(value).strip().lower()]
    except KeyError:
        raise InputError(f"{value!r} is not true or false.") from None


def parse_choice(value: object, choices: Sequence[str]) -> str:
    word = parse_line(value).lower()
    if word not in choices:
        raise InputError(f"{value!r} is not one of {', '.join(choices)}.{format_suggestion(word, choices)}")
    return word


def parse_seconds(value: object) -> float:
    match = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([smh]?)", str(value).strip())
    if not match:
        raise InputError(f"{value!r} is not a number of seconds.")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1)


def parse_positive_seconds(value: object) -> float:
    seconds = parse_seconds(value)
    if not seconds:
        raise InputError("it must be more than 0 seconds.")
    return seconds


def parse_positive_integer(value: object) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,5}", str(value).strip()):
        raise InputError(f"{value!r} is not a positive integer.")
    return int(str(value))


def parse_percent(value: object) -> float:
    match = re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]+)?) ?(%?)", str(value).strip())
    if not match or float(match[1]) > 100:
        raise InputError(f"{value!r} is not a percentage from 0 to 100.")
    percent = float(match[1])
    if 0 < percent < 1 and not match[2]:
        raise InputError(f"{value!r} is under one percent. Write {percent * 100:g}, or '{match[1]}%' if you mean it.")
    return percent


def parse_count_or_percent(value: object) -> str:
    text = str(value).replace(" ", "")
    if not re.fullmatch(r"[0-9]{1,6}|([0-9]{1,2}(\.[0-9]+)?|100)%", text):
        raise InputError(f"{value!r} is not a count, or a percentage such as 10%.")
    return text


def parse_object_name(value: object) -> str:
    name = parse_line(value)
    if not re.fullmatch(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?", name):
        raise InputError(f"{name[:80]!r} is not a Kubernetes name, which has lower-case letters, digits, - and dots.")
    return name


def parse_label_selector(value: object) -> str:
    pairs = value.items() if isinstance(value, dict) else None
    selector = parse_line(value if pairs is None else ",".join(f"{key}={label}" for key, label in pairs))
    if selector and not re.fullmatch(f"{_LABEL_TERM}(,{_LABEL_TERM})*", selector[:1000], re.ASCII):
        raise InputError(f"{selector[:80]!r} is not a label selector such as app=trainer.")
    return selector


def parse_date(value: object) -> str:
    try:
        return date.fromisoformat(str(value).strip()[:10]).isoformat()
    except ValueError:
        raise InputError(f"{value!r} is not a date such as 2030-01-31.") from None


def parse_path(value: object) -> str:
    """Return an absolute path. A relative one starts at the directory in which Ansible was started."""
    return str(Path(parse_line(value)).expanduser().absolute())


def parse_image_reference(value: object) -> str:
    reference = parse_line(value)
    parse_image(reference)
    return reference


def parse_program_argument(value: object) -> str:
    if parse_line(value).startswith("-"):
        raise InputError("it may not start with a dash.")
    return parse_line(value)


def parse_chart_version(value: object) -> str:
    if isinstance(value, float):
        raise InputError(f"{value} was read as a number, so 1.10 would be 1.1. Put it in quotes.")
    return parse_line(value)


def parse_byte_count(value: object) -> int:
    byte_count = int(parse_quantity(value))
    if byte_count and byte_count < MI:
        raise InputError(f"{value!r} is under 1Mi. Give it a unit, as in 50Gi.")
    return byte_count


def parse_dotted_version(value: object) -> str:
    # YAML reads 550.90 as the number 550.9.
    if isinstance(value, float) or not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})*", str(value)):
        raise InputError(f'{value!r} is not a version such as 580 or "550.90". Quote one that has a dot.')
    return str(value)


def parse_url(value: object) -> str:
    """Return the URL without its login, query and fragment. No error quotes `value`, which may hold a credential."""
    with suppress(ValueError):
        url = urlsplit(value.strip() if isinstance(value, str) else "")
        # An unescaped delimiter in a password moves the rest of the login out of the authority.
        has_split_login = "@" in url.path or ("@" in url.query + url.fragment and not url.path)
        address = url.netloc.rpartition("@")[2].encode("idna").decode()
        is_host_valid = re.fullmatch(r"[\w.:\[\]-]+", address) and url.hostname and url.port != 0
        if url.scheme in ("http", "https") and is_host_valid and not has_split_login:
            return f"{url.scheme}://{address}{quote(url.path, safe='/%:+,;=')}"
    raise InputError("an entry is not a URL such as https://api.example.com/health. Percent-encode any other @.")
