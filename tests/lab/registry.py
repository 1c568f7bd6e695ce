"""A real image registry on loopback."""

import hashlib
import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import bcrypt
import urllib3

from tests.lab import busybox, install, token_service
from tests.lab.pki import Authority
from tests.lab.ports import is_listening
from tests.lab.process import Service, wait_until
from tests.lab.web import WebServer
from tests.support.objects import Object, encode_base64

_OCI = "application/vnd.oci.image"
_DOCKER = "application/vnd.docker"
# The media types of an index, a manifest and a config.
_MEDIA_TYPES = {
    "oci": (f"{_OCI}.index.v1+json", f"{_OCI}.manifest.v1+json", f"{_OCI}.config.v1+json"),
    "docker": (
        f"{_DOCKER}.distribution.manifest.list.v2+json",
        f"{_DOCKER}.distribution.manifest.v2+json",
        f"{_DOCKER}.container.image.v1+json",
    ),
}
_ACCESS_LINE = re.compile(r'"([A-Z]+) (\S+) HTTP/[\d.]+" (\d+) \d+ "[^"]*" "([^"]*)"')
_LAB_USER_AGENT = "lab"


class Access(NamedTuple):
    method: str
    path: str
    status: int


class Registry(Service):
    """`auth` is `open`, `htpasswd` or `token`. With `tls`, clients must trust `ca_file`."""

    username = "puller"
    password = "lab-password"

    def __init__(self, directory: Path, auth: str = "open", *, tls: bool = False) -> None:
        super().__init__(directory)
        self._auth, self._tls, self._port = auth, tls, self._reserve_port()
        self.host = f"127.0.0.1:{self._port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        authority = Authority()
        self.identity = identity = authority.issue("registry")
        self.ca_file = self._write_file("ca.crt", authority.certificate)
        self._certificate = self._write_file("server.crt", identity.certificate)
        self._key = self._write_file("server.key", identity.key)
        self.token_service = token_service.TokenService(identity, {self.username: self.password})
        self._log_start = 0

    def _start(self) -> None:
        program = install.get_debian_program("docker-registry")
        tls = {"tls": {"certificate": str(self._certificate), "key": str(self._key)}} if self._tls else {}
        config = {
            "version": "0.1",
            "log": {"level": "error"},
            "storage": {"filesystem": {"rootdirectory": str(self.directory / "data")}},
            "http": {"addr": self.host, "secret": "lab", **tls},
            **self._build_auth_config(),
        }
        self._http = self._cleanup.enter_context(urllib3.PoolManager(ca_certs=str(self.ca_file), timeout=60))
        command = [program, "serve", self._write_file("config.yml", json.dumps(config))]
        self._log = self._start_process("registry", command, lambda: is_listening(self._port)).log

    def _build_auth_config(self) -> dict[str, Any]:
        if self._auth == "open":
            return {}
        if self._auth == "htpasswd":
            hashed = bcrypt.hashpw(self.password.encode(), bcrypt.gensalt(4)).decode()
            path = self._write_file("htpasswd", f"{self.username}:{hashed}\n")
            return {"auth": {"htpasswd": {"realm": "lab", "path": str(path)}}}
        issuer = self._cleanup.enter_context(
            WebServer(self.token_service.handle_request, self.identity if self._tls else None)
        )
        token = {
            "realm": f"{issuer.url}/token",
            "service": token_service.SERVICE,
            "issuer": token_service.ISSUER,
            "rootcertbundle": str(self.ca_file),
        }
        return {"auth": {"token": token}}

    def push(
        self,
        repository: str,
        tag: str = "1",
        platform: str | Sequence[str] = "linux/amd64",
        *,
        schema: str = "oci",
        layer: bytes | None = None,
        runnable: bool = False,
    ) -> str:
        """Push an image, or an index if `platform` is a list, and return `host/repository:tag`.

        A `runnable` image holds this machine's busybox, whichever platform it declares.
        """
        layer = busybox.build_layer() if runnable else layer
        index_type = _MEDIA_TYPES[schema][0]
        if isinstance(platform, str):
            self._put_manifest(repository, tag, self._push_content(repository, tag, platform, schema, layer))
        else:
            entries = [
                {
                    **self._put_manifest(repository, None, self._push_content(repository, tag, name, schema, layer)),
                    "platform": _parse_platform(name),
                }
                for name in platform
            ]
            self._put_manifest(repository, tag, {"schemaVersion": 2, "mediaType": index_type, "manifests": entries})
        return f"{self.host}/{repository}:{tag}"

    def digest(self, repository: str, tag: str = "1") -> str:
        accept = ", ".join(media_type for types in _MEDIA_TYPES.values() for media_type in types[:2])
        response = self._send_request("HEAD", repository, f"{self.url}/v2/{repository}/manifests/{tag}", Accept=accept)
        return response.headers["Docker-Content-Digest"]

    def _push_content(self, repository: str, tag: str, platform: str, schema: str, layer: bytes | None) -> Object:
        """Push the config and the layer of one image, and return its manifest."""
        _, manifest_type, config_type = _MEDIA_TYPES[schema]
        layers = [self._push_blob(repository, f"{_OCI}.layer.v1.tar", layer)] if layer else []
        config = {
            **_parse_platform(platform),
            # The label gives each reference its own image ID, so a node caches each one separately.
            "config": {"Cmd": busybox.COMMAND, "Env": ["PATH=/bin"], "Labels": {"name": f"{repository}:{tag}"}},
            "rootfs": {"type": "layers", "diff_ids": [descriptor["digest"] for descriptor in layers]},
        }
        config_descriptor = self._push_blob(repository, config_type, json.dumps(config).encode())
        return {"schemaVersion": 2, "mediaType": manifest_type, "config": config_descriptor, "layers": layers}

    def _push_blob(self, repository: str, media_type: str, body: bytes) -> dict[str, Any]:
        descriptor = _build_descriptor(media_type, body)
        upload = self._send_request("POST", repository, f"{self.url}/v2/{repository}/blobs/uploads/").headers[
            "Location"
        ]
        self._send_request("PUT", repository, f"{upload}&digest={descriptor['digest']}", body)
        return descriptor

    def _put_manifest(self, repository: str, tag: str | None, manifest: dict[str, Any]) -> dict[str, Any]:
        body = json.dumps(manifest).encode()
        descriptor = _build_descriptor(manifest["mediaType"], body)
        url = f"{self.url}/v2/{repository}/manifests/{tag or descriptor['digest']}"
        self._send_request("PUT", repository, url, body, **{"Content-Type": manifest["mediaType"]})
        return descriptor

    def _send_request(self, method: str, repository: str, url: str, body: bytes | None = None, **headers: str) -> Any:
        if self._auth == "token":
            headers["Authorization"] = f"Bearer {self.token_service.create_token({repository: ['pull', 'push']})}"
        else:
            headers["Authorization"] = f"Basic {encode_base64(f'{self.username}:{self.password}')}"
        response = self._http.request(method, url, body=body, headers={"User-Agent": _LAB_USER_AGENT, **headers})
        assert response.status < 300, response.data
        return response

    def read_access_log(self) -> list[Access]:
        """Return the requests of other clients since the last reset."""
        # A line is logged after its response, so wait for a marker request that follows all others.
        marker = f"/v2/?marker={self._log.stat().st_size}"
        self._http.request("GET", self.url + marker, headers={"User-Agent": _LAB_USER_AGENT})
        wait_until(lambda: f"{marker} " in self._log.read_text(), "the access log")
        lines = _ACCESS_LINE.findall(self._log.read_bytes()[self._log_start :].decode())
        return [
            Access(method, path, int(status))
            for method, path, status, user_agent in lines
            if user_agent != _LAB_USER_AGENT
        ]

    def reset(self) -> None:
        shutil.rmtree(self.directory / "data", ignore_errors=True)
        self.token_service.requests.clear()
        self._log_start = self._log.stat().st_size


def _parse_platform(platform: str) -> dict[str, str]:
    return dict(zip(("os", "architecture", "variant"), platform.split("/"), strict=False))


def _build_descriptor(media_type: str, body: bytes) -> dict[str, Any]:
    return {"mediaType": media_type, "size": len(body), "digest": f"sha256:{hashlib.sha256(body).hexdigest()}"}
