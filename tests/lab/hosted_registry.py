"""Loopback stand-ins for the authentication flows of hosted registries. Each has one private image, team/app:1."""

import base64
import json
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from tests.lab.web import Reply, Request, WebServer

PASSWORD = "hosted-password"
IDENTITY_TOKEN = "hosted-refresh-token"
_ACCESS_TOKEN = "hosted-access-token"
_PULL_SCOPE = "repository:team/app:pull"


class Flow(NamedTuple):
    # Empty for Basic authentication.
    token_path: str
    token_field: str = "token"
    # The scope that the challenge names, and that a token must include.
    scope: str = _PULL_SCOPE
    token_methods: tuple[str, ...] = ("GET",)
    wrong_password_status: int = 401
    # 200 means a token that grants nothing.
    anonymous_status: int = 401


FLOWS = {
    "ecr": Flow("", wrong_password_status=403),
    "ecr-public": Flow("/token/", scope="aws"),
    "gcr": Flow("/v2/token", token_methods=("GET", "POST"), anonymous_status=403),
    "acr": Flow("/oauth2/token", "access_token", token_methods=("GET", "POST")),
    "ghcr": Flow("/token", wrong_password_status=403),
    "quay": Flow("/v2/auth", anonymous_status=200),
}


def _get_basic_password(request: Request) -> str | None:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    return base64.b64decode(value).decode().partition(":")[2] if scheme == "Basic" else None


def _build_json_reply(document: object, media_type: str = "application/json") -> Reply:
    return Reply(200, json.dumps(document).encode(), {"Content-Type": media_type})


class HostedRegistry(WebServer):
    def __init__(self, flow: Flow) -> None:
        super().__init__(self._route_request)
        self._flow = flow

    def _route_request(self, request: Request) -> Reply:
        flow, path = self._flow, urlsplit(request.path).path
        if path == flow.token_path:
            return self._issue_token(request)
        if flow.token_path and request.headers["Authorization"] != f"Bearer {_ACCESS_TOKEN}":
            challenge = f'Bearer realm="{self.url}{flow.token_path}",service="{self.host}",scope="{flow.scope}"'
            return Reply(401, headers={"WWW-Authenticate": challenge})
        if not flow.token_path and (password := _get_basic_password(request)) != PASSWORD:
            challenge = f'Basic realm="{self.url}/",service="ecr.amazonaws.com"'
            return Reply(flow.wrong_password_status if password else 401, headers={"WWW-Authenticate": challenge})
        if path != "/v2/team/app/manifests/1":
            return Reply(404)
        index = {"manifests": [{"platform": {"os": "linux", "architecture": "amd64"}}]}
        return _build_json_reply(index, "application/vnd.oci.image.index.v1+json")

    def _issue_token(self, request: Request) -> Reply:
        flow = self._flow
        if request.method not in flow.token_methods:
            return Reply(405)
        parameters = parse_qs(request.body.decode() or urlsplit(request.path).query)
        if parameters.get("service") != [self.host] or flow.scope not in " ".join(parameters["scope"]).split():
            return Reply(400)
        password = _get_basic_password(request) or parameters.get("password", [None])[0]
        if password == PASSWORD or parameters.get("refresh_token") == [IDENTITY_TOKEN]:
            return _build_json_reply({flow.token_field: _ACCESS_TOKEN})
        status = flow.wrong_password_status if password else flow.anonymous_status
        return _build_json_reply({flow.token_field: "anonymous"}) if status == 200 else Reply(status)
