"""The token service of a registry that uses Bearer authentication."""

import base64
import json
import secrets
import time
from typing import Any
from urllib.parse import parse_qs, urlsplit

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

from tests.lab.pki import Identity
from tests.lab.web import Reply, Request

ISSUER = SERVICE = "lab"


def _encode_segment(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class TokenService:
    """`public/*` allows anonymous pulls, `forbidden/*` allows none, and other repositories require a login."""

    def __init__(self, signer: Identity, users: dict[str, str]) -> None:
        self._signer = signer
        self._users = users
        # The user name (None if anonymous) and the scopes of each request.
        self.requests: list[tuple[str | None, list[str]]] = []

    def create_token(self, actions: dict[str, list[str]]) -> str:
        """Return a JWT that grants `actions`, a list of verbs by repository."""
        now = int(time.time())
        chain = ["".join(self._signer.certificate.splitlines()[1:-1])]
        claims = {
            "iss": ISSUER,
            "aud": SERVICE,
            "jti": secrets.token_hex(8),
            "nbf": now - 60,
            "exp": now + 600,
            "access": [{"type": "repository", "name": name, "actions": verbs} for name, verbs in actions.items()],
        }
        signed = ".".join(
            _encode_segment(json.dumps(part).encode()) for part in ({"alg": "ES256", "x5c": chain}, claims)
        )
        key = serialization.load_pem_private_key(self._signer.key.encode(), None)
        numbers = utils.decode_dss_signature(key.sign(signed.encode(), ec.ECDSA(hashes.SHA256())))
        return f"{signed}.{_encode_segment(b''.join(number.to_bytes(32) for number in numbers))}"

    def _authorize_request(self, path: str, authorization: str | None) -> tuple[int, dict[str, Any]]:
        scopes = parse_qs(urlsplit(path).query).get("scope", [])
        user = password = None
        if authorization:
            user, _, password = base64.b64decode(authorization.split()[-1]).decode().partition(":")
        self.requests.append((user, scopes))
        if authorization and self._users.get(user) != password:
            return 401, {"details": "incorrect username or password"}
        names = [scope.split(":")[1] for scope in scopes]
        allowed = [name for name in names if name.startswith("public/") or (user and not name.startswith("forbidden/"))]
        return 200, {"token": self.create_token({name: ["pull"] for name in allowed})}

    def handle_request(self, request: Request) -> Reply:
        if request.method == "POST":  # It has no OAuth 2 flow, so containerd falls back to GET.
            return Reply(405)
        status, document = self._authorize_request(request.path, request.headers["Authorization"])
        return Reply(status, json.dumps(document).encode(), {"Content-Type": "application/json"})
