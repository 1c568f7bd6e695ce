"""The egress check: whether the site reaches each URL in `options.endpoints`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from .._common.text import format_count
from .._model.finding import Finding, Outcome, Reason, Status, build_finding
from .._model.host import EgressRecord, is_read_at_site
from .._model.site import Site
from .._model.snapshot import MissingDataError
from .base import Check, collect_outcomes


class EgressReason(Reason):
    REACHED = "reached"
    NO_ENDPOINTS = "no_endpoints"
    NOT_AT_SITE = "not_at_site"
    DNS_FAILED = "dns_failed"
    CONNECTION_REFUSED = "connection_refused"
    CONNECTION_FAILED = "connection_failed"
    TIMED_OUT = "timed_out"
    TLS_FAILED = "tls_failed"
    PROXY_FAILED = "proxy_failed"
    PROXY_AMBIGUOUS = "proxy_ambiguous"
    PROXY_UNSUPPORTED = "proxy_unsupported"


_REMEDIES = {
    EgressReason.DNS_FAILED: "Check the URL's host name, and the site's DNS servers.",
    EgressReason.CONNECTION_REFUSED: "Check the URL's port, that the service runs, and the site's firewall.",
    EgressReason.CONNECTION_FAILED: "Check the site's routes and firewall.",
    EgressReason.TIMED_OUT: "Allow the endpoint in the site's firewall, or set the site's proxy variables.",
    EgressReason.TLS_FAILED: "Check the site's clock, and that it trusts the CA of the endpoint or of a TLS proxy.",
    EgressReason.PROXY_FAILED: "Check the site's proxy variables, and allow the endpoint in the proxy.",
    EgressReason.PROXY_AMBIGUOUS: "Use an https:// URL, so that the proxy's responses differ from the endpoint's.",
    EgressReason.PROXY_UNSUPPORTED: "Test the endpoint with curl at the site.",
}
_INCONCLUSIVE_REASONS = (EgressReason.PROXY_AMBIGUOUS, EgressReason.PROXY_UNSUPPORTED)


def check_egress(site: Site) -> Finding:
    urls = site.options.endpoints
    if not urls:
        return build_finding([Outcome(Status.UNKNOWN, EgressReason.NO_ENDPOINTS, "preflight_endpoints is empty.")])
    try:
        site.get_nodes()
        if not is_read_at_site(site):
            summary = (
                "The inventory host is not a node, so a probe from it would show nothing about the site's network."
            )
            return build_finding(
                [Outcome(Status.UNKNOWN, EgressReason.NOT_AT_SITE, summary, "Make a node the inventory host.")]
            )
    except MissingDataError as error:
        return build_finding([error.to_outcome()])
    outcomes = collect_outcomes(site, (partial(_evaluate_endpoint, url) for url in urls))
    pass_outcome = Outcome(
        Status.PASS, EgressReason.REACHED, f"The site reaches {format_count(len(urls), 'endpoint')}."
    )
    return build_finding(
        [*outcomes, pass_outcome], {"endpoints": {url: site.snapshot.get(f"egress/{url}") for url in urls}}
    )


def _evaluate_endpoint(url: str, site: Site) -> Iterator[Outcome]:
    record: EgressRecord = site.get_required_data(f"egress/{url}")
    reason = EgressReason(record["result"])
    if reason != EgressReason.REACHED:
        status, predicate = (
            (Status.UNKNOWN, "may not be") if reason in _INCONCLUSIVE_REASONS else (Status.FAIL, "is not")
        )
        route = f" through proxy {record['proxy']}" if record["proxy"] else ""
        yield Outcome(
            status, reason, f"{url} {predicate} reachable{route}: {record['detail']}.", _REMEDIES[reason], url
        )


CHECK = Check(
    "egress",
    "egress",
    frozenset({"nodes", "engine", "host", "egress"}),
    check_egress,
    option_groups=frozenset({"engine", "egress"}),
    not_applicable_reasons=frozenset({EgressReason.NO_ENDPOINTS}),
)
