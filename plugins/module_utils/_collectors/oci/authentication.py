"""Responds to a registry's Basic or Bearer challenge."""

from __future__ import annotations

import re
from urllib.parse import urlencode

from ..._common.errors import ReadError
from .endpoint import Credential
from .transport import HttpClient, HttpResponse, format_basic_authorization

_PARAMETER = re.compile(r'(\w+)=(?:"([^"]*)"|([^,\s]*))')


def raise_for_denial(response: HttpResponse, source: str = "") -> None:
    """Raise ReadError for a rate limit, a refused login or a registry policy. `source` ends the message."""
    message = f"HTTP {response.status}{source}"
    if response.status == 429:
        raise ReadError("rate_limited", message)
    if response.status in (401, 403, 412):
        kind = "policy" if response.status == 412 else "refused"
        raise ReadError(kind if response.is_from_origin else "no_answer", message)


def fetch_authorization(
    client: HttpClient, challenge: HttpResponse, repository: str, credential: Credential, deadline: float
) -> str:
    """Return the Authorization header for pulling `repository` with `credential`, which may be empty."""
    challenges = ", ".join(challenge.headers.get_all("WWW-Authenticate") or ())
    bearer = re.search(r"\bbearer\s(.*)", challenges, re.IGNORECASE)
    if bearer:
        parameters = {name.lower(): quoted or bare for name, quoted, bare in reversed(_PARAMETER.findall(bearer[1]))}
        return f"Bearer {_fetch_token(client, parameters, repository, credential, deadline)}"
    if not credential.basic:
        raise ReadError("refused", "HTTP 401")
    return format_basic_authorization(credential.basic)


def _fetch_token(
    client: HttpClient, parameters: dict[str, str], repository: str, credential: Credential, deadline: float
) -> str:
    realm = parameters.get("realm", "")
    scopes = sorted({f"repository:{repository}:pull", *parameters.get("scope", "").split()})
    service = {"service": parameters["service"]} if "service" in parameters else {}

    def post_grant(**grant: str | bytes) -> HttpResponse:
        form = urlencode({**grant, **service, "scope": " ".join(scopes), "client_id": "edge.preflight"})
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        return client.send_request("POST", realm, headers, deadline, form.encode())

    if credential.identity_token:
        response = post_grant(grant_type="refresh_token", refresh_token=credential.identity_token)
    else:
        url = f"{realm}{'&' if '?' in realm else '?'}{urlencode({'scope': scopes, **service}, doseq=True)}"
        headers = {"Authorization": format_basic_authorization(credential.basic)} if credential.basic else {}
        response = client.send_request("GET", url, headers, deadline)
        if response.status in (404, 405) and credential.basic:  # The service has only the OAuth 2 flow.
            username, _, password = credential.basic.partition(b":")
            response = post_grant(grant_type="password", username=username, password=password)
    raise_for_denial(response, " from its token service")
    document = response.parse_json()
    token = document.get("access_token") or document.get("token")
    if not token:
        raise ReadError("no_answer", f"HTTP {response.status} and no token from its token service")
    return str(token)
