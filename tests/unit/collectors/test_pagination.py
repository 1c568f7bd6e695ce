"""The order of a paginated list's requests, with a transport that completes each response on demand."""

import json
import threading
from urllib.parse import parse_qs

from plugins.module_utils._collectors.context import ReadContext
from plugins.module_utils._collectors.kubernetes.api import ApiClient
from plugins.module_utils._collectors.kubernetes.transport import ApiResponse, read_response_body

PAGE_COUNT = 6


class PagedTransport:
    """The body of each page between the first and the last ends only once the next page has been requested."""

    def __init__(self, context):
        self.context, self.indexes = context, []
        self.requested = [threading.Event() for _ in range(PAGE_COUNT + 1)]

    def send_request(self, method, path, body, headers, report_head):
        index = int(parse_qs(path.partition("?")[2]).get("continue", [0])[0])
        self.indexes.append(index)
        self.requested[index].set()
        return ApiResponse(200, read_response_body(self._generate_chunks(index), self.context, report_head))

    def _generate_chunks(self, index):
        metadata = {"continue": str(index + 1)} if index + 1 < PAGE_COUNT else {}
        page = {"kind": "NodeList", "apiVersion": "v1", "metadata": metadata, "items": [index]}
        head, separator, tail = json.dumps(page, separators=(",", ":")).encode().partition(b'"items"')
        next_request = self.requested[index + 1]
        yield head
        assert not (index and metadata) or next_request.wait(10)
        yield separator + tail


def test_the_next_page_is_requested_while_one_is_in_transit_and_no_further():
    with ReadContext(60) as context:
        transport = PagedTransport(context)
        pages = ApiClient(transport, context).iterate_pages("/api/v1/nodes")
        for index in range(PAGE_COUNT):
            assert next(pages) == [index]
            assert max(transport.indexes) <= index + 1
        assert (list(pages), transport.indexes) == ([], list(range(PAGE_COUNT)))
