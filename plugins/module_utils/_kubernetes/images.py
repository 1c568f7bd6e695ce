"""Image references, normalised as container runtimes do."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._common.errors import InputError

DOCKER_HUB = "docker.io"

_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?"
_HOST = re.compile(rf"({_LABEL}(\.{_LABEL})*|\[[0-9A-Fa-f:]+\])(:[0-9]{{1,5}})?")
_COMPONENT = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_DIGEST = r"sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}"
_NAME_AND_VERSION = re.compile(rf"({_COMPONENT}(?:/{_COMPONENT})*)(?::(\w[\w.-]{{0,127}}))?(?:@({_DIGEST}))?", re.ASCII)
_MAX_REPOSITORY_LENGTH = 255


class Image(NamedTuple):
    host: str
    repository: str
    tag: str | None
    digest: str | None

    @property
    def version(self) -> str:
        return self.digest or self.tag or "latest"

    def __str__(self) -> str:
        return f"{self.host}/{self.repository}{'@' if self.digest else ':'}{self.version}"


def strip_login(reference: str) -> str:
    """Return `reference` without a user:password@ prefix, which is a common mistake."""
    return re.split(r"@(?!sha[0-9]{3}:)", reference)[-1]


def mask_login(reference: str) -> str:
    """Mask the login of `reference` for a snapshot, where the reference must stay invalid."""
    remainder = strip_login(reference)
    return reference if remainder == reference else f"********@{remainder}"


def is_image(reference: str) -> bool:
    try:
        parse_image(reference)
    except InputError:
        return False
    return True


def parse_image(reference: str) -> Image:
    host, slash, remainder = reference.partition("/")
    if not slash or not (host == "localhost" or re.search(r"[.:A-Z]", host)):
        host, remainder = DOCKER_HUB, reference
    match = _NAME_AND_VERSION.fullmatch(remainder) if len(reference) <= 600 and _HOST.fullmatch(host) else None
    if not match or len(match[1]) > _MAX_REPOSITORY_LENGTH:
        safe_reference = strip_login(reference)[:200]
        raise InputError(f"{safe_reference!r} is not an image reference such as registry.example.com/team/app:1.2.")
    repository, tag, digest = match.groups()
    if host == "index.docker.io":
        host = DOCKER_HUB
    if host == DOCKER_HUB and "/" not in repository:
        repository = f"library/{repository}"
    return Image(host, repository, tag, digest)


def get_owner_prefix(image: Image) -> str:
    """Return the registry and the first component of the repository, as in `ghcr.io/tracebloc`."""
    return f"{image.host}/{image.repository.partition('/')[0]}"
