"""Requests an image's manifest from one endpoint as a container runtime would. It never requests a layer."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import quote, urlencode

from ..._common.errors import ReadError
from ..._common.schema import Json, get_nested_value
from ..._kubernetes.images import Image
from .authentication import fetch_authorization, raise_for_denial
from .endpoint import DOCKER_HUB_API_HOST, Credential, get_api_host
from .transport import INVALID_HTTP, HttpClient, HttpResponse

# The error kinds that prove nothing about the image.
INCONCLUSIVE_KINDS = ("rate_limited", "no_answer", "no_route", "tls")
# If no credential works, the first of these kinds that occurred is reported.
_KIND_PRECEDENCE = (*INCONCLUSIVE_KINDS, "obsolete", "policy", "missing", "refused")
_INDEX_TYPES = ("application/vnd.docker.distribution.manifest.list.v2+json", "application/vnd.oci.image.index.v1+json")
_MANIFEST_TYPES = ("application/vnd.docker.distribution.manifest.v2+json", "application/vnd.oci.image.manifest.v1+json")
_ARCHITECTURE_ALIASES = {"x86_64": "amd64", "x86-64": "amd64", "aarch64": "arm64", "i386": "386", "armhf": "arm"}


class ManifestProbe:
    """`deadline` is on the monotonic clock. With a `node_platform`, it also reads that platform's layer sizes."""

    def __init__(self, client: HttpClient, image: Image, deadline: float, node_platform: str = "") -> None:
        self._client, self._endpoint, self._deadline = client, client.endpoint, deadline
        self._repository = self._endpoint.rewrite_repository(image.repository)
        self._scheme = self._endpoint.scheme or "http"
        self._headers = {"Accept": ", ".join((*_INDEX_TYPES, *_MANIFEST_TYPES, "*/*")), **dict(self._endpoint.headers)}
        self._manifest_path = f"manifests/{image.version}"
        self._query = "" if self._endpoint.host == get_api_host(image.host) else f"?{urlencode({'ns': image.host})}"
        self._node_platform = node_platform
        self.has_response = False
        self.layer_sizes: dict[str, int] = {}

    def fetch_platforms(self, credentials: Sequence[Credential]) -> list[str]:
        """Return the image's platforms, or none if they are not known. Raise ReadError if it can't be pulled."""
        response = self._send_anonymous_request()
        self.has_response = True
        if response.status != 401 or not response.is_from_origin:
            if response.status == 403 and any(credential != Credential() for credential in credentials):
                raise ReadError("no_answer", "HTTP 403 without an authentication challenge")
            return self._read_platforms(response)
        errors = []
        for credential in credentials:
            try:
                self._headers["Authorization"] = fetch_authorization(
                    self._client, response, self._repository, credential, self._deadline
                )
                return self._read_platforms(self._resolve_manifest())
            except ReadError as error:
                errors.append(error)
        raise min(errors, key=lambda error: _KIND_PRECEDENCE.index(error.kind))

    def _send_anonymous_request(self) -> HttpResponse:
        if self._endpoint.scheme is None:
            # A TLS server responds to plain HTTP with status 400, or closes the connection.
            try:
                if (response := self._resolve_manifest()).status != 400:
                    return response
            except ReadError as error:
                if error.kind != "no_route" and str(error) != INVALID_HTTP:
                    raise
            self._scheme = "https"
        return self._resolve_manifest()

    def _resolve_manifest(self) -> HttpResponse:
        response = self._send_request("HEAD", self._manifest_path)
        return self._send_request("GET", self._manifest_path) if response.status == 405 else response

    def _send_request(self, method: str, path: str) -> HttpResponse:
        api_url = f"{self._scheme}://{self._endpoint.host}{self._endpoint.path}"
        url = f"{api_url}/{quote(self._repository)}/{path}{self._query}"
        return self._client.send_request(method, url, self._headers, self._deadline)

    def _read_platforms(self, head_response: HttpResponse) -> list[str]:
        _validate_manifest_response(head_response)
        is_index = head_response.headers.get_content_type() in _INDEX_TYPES
        is_metered = self._endpoint.host == DOCKER_HUB_API_HOST or "RateLimit-Limit" in head_response.headers
        if is_metered and not is_index:  # A GET of a single manifest counts as a pull.
            return []
        try:
            response = self._send_request("GET", self._manifest_path)
        except ReadError:
            return []
        if response.status == 412:  # Harbor before 2.3 applies its policies only to GET.
            raise_for_denial(response)
        manifest = response.parse_json()
        platforms = set()
        with suppress(ReadError, TypeError):
            if is_index:
                entries = manifest.get("manifests", ())
                platforms = {_format_platform(get_nested_value(entry, "platform"), is_index) for entry in entries}
            elif digest := get_nested_value(manifest, "config", "digest"):
                config = self._send_request("GET", f"blobs/{quote(digest, safe=':')}").parse_json()
                platforms = {_format_platform(config, is_index)}
        if self._node_platform and not is_metered:
            with suppress(LookupError, ReadError, TypeError, ValueError):
                self.layer_sizes = self._read_layer_sizes(manifest)
        # An entry without a platform matches any node.
        return [] if "" in platforms else sorted(platforms - {"unknown/unknown"})

    def _read_layer_sizes(self, manifest: Json) -> dict[str, int]:
        for entry in manifest.get("manifests", ()):
            if _format_platform(get_nested_value(entry, "platform"), is_index_entry=True) == self._node_platform:
                manifest = self._send_request("GET", f"manifests/{quote(entry['digest'], safe=':')}").parse_json()
                break
        # The end of a digest is enough to tell layers apart, and keeps the snapshot small.
        return {str(layer["digest"])[-12:]: int(layer["size"]) for layer in manifest["layers"]}


def _validate_manifest_response(response: HttpResponse) -> None:
    raise_for_denial(response)
    media_type = response.headers.get_content_type()
    if media_type == "text/html" and "Docker-Distribution-Api-Version" not in response.headers:
        raise ReadError("no_answer", f"HTTP {response.status} with an HTML page, perhaps from a proxy")
    if response.status != 200:
        raise ReadError("missing" if response.status == 404 else "no_answer", f"HTTP {response.status}")
    if media_type.startswith("application/vnd.docker.distribution.manifest.v1"):
        raise ReadError("obsolete", media_type)


def _format_platform(platform: object, is_index_entry: bool) -> str:
    system, architecture, variant = (
        str(get_nested_value(platform, name) or "").lower() for name in ("os", "architecture", "variant")
    )
    architecture = _ARCHITECTURE_ALIASES.get(architecture, architecture)
    # containerd selects no amd64 entry above v1 from an index, whatever the CPU is.
    suffix = f"/{variant}" if is_index_entry and architecture == "amd64" and variant not in ("", "v1") else ""
    return f"{system or 'linux'}/{architecture}{suffix}" if architecture else ""
