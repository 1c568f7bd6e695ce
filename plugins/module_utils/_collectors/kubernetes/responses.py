"""Converts an API server's response to a document or an error, the same way for both transports."""

from __future__ import annotations

import json

from ..._common.errors import ReadError
from ..._common.schema import Json
from ..._common.text import to_single_line
from .transport import ApiResponse

_ERROR_KINDS = {401: "unauthorized", 403: "forbidden", 404: "not_found", 410: "expired", 429: "throttled"}
_NO_STATUS_MESSAGE = "without a Kubernetes Status, so perhaps from a proxy"


class ApiStatusError(ReadError):
    """An error response. `reason`, `message` and `details` are those of its Status; `message` is not truncated.

    `message` may quote the request's body, so mask it before it is shown.
    """

    def __init__(
        self, status_code: int, reason: str, message: str, details: Json | None = None, retry_after: float = 0
    ) -> None:
        super().__init__(
            _ERROR_KINDS.get(status_code, "server_error"),
            f"the server responded {status_code}, {to_single_line(message)}",
            # Helm does not retry after a webhook's failure, and each attempt can take the webhook's whole timeout.
            transient=status_code == 429 or (status_code >= 500 and "failed calling webhook" not in message),
            retry_after=retry_after,
        )
        self.status_code = status_code
        self.reason = reason
        self.message = message
        self.details = details or {}


def build_response_error(response: ApiResponse) -> ReadError:
    """Return the error for a status outside 2xx. Only a Status is quoted: a proxy's page may echo the token."""
    status_code = response.status_code
    retry_after = int(response.retry_after) if response.retry_after.isdecimal() else 0
    status = _load_object(response.body)
    if status and status.get("kind") == "Status":
        details = status["details"] if isinstance(status.get("details"), dict) else None
        return ApiStatusError(
            status_code, str(status.get("reason", "")), str(status.get("message")), details, retry_after
        )
    # The API server itself sends this plain text for an API group that it does not serve.
    is_unserved_path = status_code == 404 and response.body.startswith(b"404 page not found")
    if is_unserved_path or status_code in (401, 429) or status_code >= 500:
        return ApiStatusError(status_code, "", _NO_STATUS_MESSAGE, retry_after=retry_after)
    return build_proxy_error(status_code)


def build_proxy_error(status_code: int) -> ReadError:
    """Return the error for a proxy's response: its 403 or 404 is no evidence of the cluster's RBAC or objects."""
    return ReadError("bad_response", f"something other than the API server responded {status_code}, perhaps a proxy")


def parse_document(body: bytes, required_field: str | None = None) -> Json:
    """Return the JSON object in `body`. Raise `ReadError("bad_response")` if it is none or lacks `required_field`."""
    document = _load_object(body)
    if document is None or (required_field and required_field not in document):
        content = "an HTML page, perhaps from a proxy" if body.lstrip().startswith(b"<") else "not the API's JSON"
        raise ReadError("bad_response", f"the response is {content}")
    return document


def _load_object(body: bytes) -> Json | None:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None
