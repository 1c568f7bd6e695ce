"""A server that a container runtime queries for a registry's images: a mirror, or the registry itself."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from ..._kubernetes.images import DOCKER_HUB
from ..addresses import is_loopback

DOCKER_HUB_API_HOST = "registry-1.docker.io"
DEFAULT_HOSTS_DIRECTORIES = ("/etc/containerd/certs.d", "/etc/docker/certs.d")
_GO_GROUP_REFERENCE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")


@dataclass(frozen=True)
class Credential:
    # USER:PASSWORD, as Basic authentication encodes it.
    basic: bytes | None = field(default=None, repr=False)
    # An OAuth 2 refresh token. Only a node's login can have one.
    identity_token: str = field(default="", repr=False)


@dataclass(frozen=True)
class TlsSettings:
    ca_files: tuple[str, ...] = ()
    # The certificate file and the key file, which is None if the first holds both.
    client_certificate: tuple[str, str | None] | None = None
    skip_verify: bool = False


@dataclass(frozen=True)
class Endpoint:
    host: str
    # None for a loopback registry that nothing configures, which may serve either HTTP or HTTPS.
    scheme: str | None = "https"
    path: str = "/v2"
    tls: TlsSettings = TlsSettings()
    # False for a mirror that is trusted only for pulls by digest.
    resolves_tags: bool = True
    # Pairs of a regular expression and a replacement in Go's syntax, which apply to the repository.
    rewrites: tuple[tuple[re.Pattern[str], str], ...] = ()
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    node_credential: Credential | None = None

    def rewrite_repository(self, repository: str) -> str:
        """Apply the first rewrite that matches `repository`."""
        for pattern, replacement in self.rewrites:
            if pattern.search(repository):
                return _replace_matches(pattern, replacement, repository)
        return repository


def _replace_matches(pattern: re.Pattern[str], replacement: str, text: str) -> str:
    """The equivalent of Go's `Regexp.ReplaceAllString`, in which an unknown group expands to nothing."""

    def expand_match(match: re.Match[str]) -> str:
        if not match[0] and match.start() == len(text):  # Go skips the empty match that follows one of `(.*)`.
            return ""
        groups = {str(index): group for index, group in enumerate((match[0], *match.groups()))}
        groups.update(match.groupdict())
        return _GO_GROUP_REFERENCE.sub(lambda reference: groups.get(reference[1] or reference[2]) or "", replacement)

    return pattern.sub(expand_match, text)


def get_api_host(registry_host: str) -> str:
    return DOCKER_HUB_API_HOST if registry_host == DOCKER_HUB else registry_host


def is_loopback_host(host: str) -> bool:
    """`host` may have a port."""
    return is_loopback(urlsplit(f"//{host}").hostname or "")


def build_default_endpoint(registry_host: str) -> Endpoint:
    """Return the registry's own endpoint, for a host that shows no node's configuration."""
    ca_files = (
        str(path) for root in DEFAULT_HOSTS_DIRECTORIES for path in sorted(Path(root, registry_host).glob("*.crt"))
    )
    scheme = None if is_loopback_host(registry_host) else "https"
    return Endpoint(get_api_host(registry_host), scheme, tls=TlsSettings(tuple(ca_files)))
