"""A Kubernetes API client over either transport: retries, discovery and paginated lists."""

from __future__ import annotations

import json
import re
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import nullcontext
from email.utils import mktime_tz, parsedate_tz
from itertools import count
from typing import Any, Callable, NamedTuple
from urllib.parse import parse_qs, quote, urlencode

from ..._common.errors import ReadError
from ..._common.schema import Json
from ..context import ReadContext
from .request_queue import RequestQueue
from .responses import ApiStatusError, build_proxy_error, build_response_error, parse_document
from .transport import MAX_CONNECTIONS, HeadCallback, Transport

PAGE_SIZE = 500
_BACKOFF_SECONDS = (0.1, 0.3, 0.9)
_MAX_RETRIES_WITH_RETRY_AFTER = 10
_CONTINUE_TOKEN = re.compile(rb'\{"kind":"\w+","apiVersion":"[\w./]+","metadata":\{[^{}]*"continue":"([\w=-]+)"')
# A parsed page takes several times its size in memory, so the process holds one large one at a time. Parsing holds
# the GIL and does no I/O, so the lock costs no throughput.
_LARGE_PAGE_BYTES = 2**18
_large_page_lock = threading.Lock()


class ApiResource(NamedTuple):
    kind: str
    plural: str
    is_namespaced: bool


def build_group_path(api_version: str) -> str:
    return f"/apis/{quote(api_version)}" if "/" in api_version else f"/api/{quote(api_version)}"


def build_resource_path(api_version: str, plural: str, namespace: str | None = None, name: str | None = None) -> str:
    segments = [*(("namespaces", namespace) if namespace else ()), plural, *([name] if name else ())]
    return "/".join([build_group_path(api_version), *(quote(segment, safe="") for segment in segments)])


class _PendingPage:
    """A page that is fetched in a thread of its own. `head` is its first chunk, or b"" if the request fails."""

    def __init__(self, context: ReadContext, fetch_page: Callable[[str, HeadCallback], bytes], token: str) -> None:
        head: Future[bytes] = Future()

        def report_head(chunk: bytes) -> None:
            if not head.done():  # A retry reports another.
                head.set_result(chunk)

        self.token, self.head, self.body = token, head, context.submit(fetch_page, token, report_head)
        self.body.add_done_callback(lambda _: report_head(b""))


class ApiClient:
    """Thread-safe, and usable until `context` closes."""

    def __init__(self, transport: Transport, context: ReadContext) -> None:
        self.transport = transport
        self.context = context
        self.queue = RequestQueue()
        # Seconds by which the server's clock is ahead of this machine's, from the Date header of /version.
        self.clock_offset: int | None = None
        self._connection_slots = threading.BoundedSemaphore(MAX_CONNECTIONS)
        self._resources_by_version: dict[str, list[ApiResource]] = {}

    def send_request(self, method: str, path: str, body: object = None, content_type: str = "application/json") -> Json:
        """Send `body` as JSON, and return the response's object. Raise `ApiStatusError` for an error status.

        A write that could persist is retried only after a 429, which the server sends before it processes a request.
        """
        content = None if body is None else json.dumps(body).encode()
        return parse_document(self._send_with_retries(method, path, content, content_type))

    def get_document(self, path: str, required_field: str) -> Json:
        return parse_document(self._send_with_retries("GET", path), required_field)

    def get_object(self, path: str) -> Json | None:
        """Return the object, or None if the API server's 404 names it. Any other 404 is a `bad_response`."""
        try:
            return self.get_document(path, "metadata")
        except ApiStatusError as error:
            if error.status_code != 404:
                raise
            if '" not found' not in error.message:
                raise build_proxy_error(404) from None
            return None

    def discover_resources(self, api_version: str) -> list[ApiResource]:
        """Return the resources of `api_version` without subresources, or [] if it is not served. Cached."""
        if api_version not in self._resources_by_version:
            self._resources_by_version[api_version] = self._fetch_resources(api_version)
        resources = self._resources_by_version[api_version]
        return [resource for resource in resources if "/" not in resource.plural]

    def find_resource(self, api_version: str, kind: str) -> ApiResource | None:
        return next((resource for resource in self.discover_resources(api_version) if resource.kind == kind), None)

    def _fetch_resources(self, api_version: str) -> list[ApiResource]:
        try:
            entries = self.get_document(build_group_path(api_version), "resources")["resources"] or ()
            return [ApiResource(entry["kind"], entry["name"], bool(entry["namespaced"])) for entry in entries]
        except (LookupError, TypeError):
            raise ReadError("bad_response", f"the response is not an APIResourceList of {api_version}") from None
        except ApiStatusError as error:
            if error.status_code != 404:
                raise
            return []

    def iterate_pages(
        self,
        path: str,
        parameters: Mapping[str, str] | None = None,
        convert_items: Callable[[list[Json]], list[Any]] = list,
    ) -> Iterator[list[Any]]:
        """Yield `convert_items(items)` for each page of the list at `path`. `parameters` are added to the query."""

        def fetch_page(token: str, report_head: HeadCallback | None = None) -> bytes:
            query = {"limit": PAGE_SIZE, **(parameters or {}), **({"continue": token} if token else {})}
            return self._send_with_retries("GET", f"{path}?{urlencode(query)}", report_head=report_head)

        def start_next_page(head: bytes) -> _PendingPage | None:
            # The token precedes the items, so the next page is requested while this one is received and parsed.
            token_match = _CONTINUE_TOKEN.match(head)
            return _PendingPage(self.context, fetch_page, token_match[1].decode()) if token_match else None

        body = fetch_page("")
        next_page = start_next_page(body)
        while True:
            with _large_page_lock if len(body) > _LARGE_PAGE_BYTES else nullcontext():
                items, token = _parse_page(body, convert_items)
            del body
            yield items
            if not token:
                return
            page = (
                next_page if next_page and next_page.token == token else _PendingPage(self.context, fetch_page, token)
            )
            next_page = start_next_page(self.context.get_result(page.head))
            body = self.context.get_result(page.body)
            del page

    def _send_with_retries(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        content_type: str = "",
        report_head: HeadCallback | None = None,
    ) -> bytes:
        headers = {"Accept": "application/json", **({} if body is None else {"Content-Type": content_type})}
        retry_counts = count()
        while True:
            try:
                with self._connection_slots:
                    response = self.transport.send_request(method, path, body, headers, report_head)
                if 200 <= response.status_code < 300:
                    if path == "/version" and (date := parsedate_tz(response.date)):
                        self.clock_offset = mktime_tz(date) - int(time.time())
                    return response.body
                raise build_response_error(response)
            except ReadError as error:
                is_retryable = error.transient and (error.kind == "throttled" or _is_side_effect_free(method, path))
                max_retries = _MAX_RETRIES_WITH_RETRY_AFTER if error.retry_after else len(_BACKOFF_SECONDS)
                if not is_retryable or (retry_count := next(retry_counts)) >= max_retries:
                    raise
                delay = error.retry_after or _BACKOFF_SECONDS[retry_count]
                if delay >= self.context.get_remaining_seconds():
                    raise
            time.sleep(delay)


def _is_side_effect_free(method: str, path: str) -> bool:
    """Return whether the request is a GET, a dry run or an access review."""
    is_dry_run = parse_qs(path.partition("?")[2]).get("dryRun") == ["All"]
    return method == "GET" or is_dry_run or path.startswith("/apis/authorization.k8s.io/")


def _remove_managed_fields(body: bytes) -> bytes:
    """They are half of a list of pods. Neither delimiter can occur in a JSON string, where each quote is escaped."""
    if not body.startswith(b'{"kind":"PodList"'):
        return body
    head, *parts = body.split(b',"managedFields":[')
    ends = [part.find(b']},"spec":') for part in parts]
    return body if -1 in ends else b"".join([head, *(part[end + 1 :] for part, end in zip(parts, ends))])


def _parse_page(body: bytes, convert_items: Callable[[list[Json]], list[Any]]) -> tuple[list[Any], str]:
    """Return the converted items and the continue token."""
    page = parse_document(_remove_managed_fields(body), "items")
    metadata, items = page.get("metadata") or {}, page["items"] or []
    if not isinstance(metadata, dict) or not isinstance(items, list):
        raise ReadError("bad_response", "the response is not a Kubernetes list")
    return convert_items(items), metadata.get("continue") or ""
