"""The part of cluster_health for the API server's clock and the expiry of certificates."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.text import format_duration
from ..._model.clock import get_elapsed_seconds
from ..._model.finding import Outcome, Status
from ..._model.health import CertificateRecord
from ..._model.site import Site
from .reasons import HealthReason

MAX_SKEW_SECONDS = 300
_EXPIRY_WARNING_SECONDS = 30 * 86400
# A certificate with a shorter lifetime is renewed automatically, and is near its expiry by design.
_MIN_LIFETIME_SECONDS = 100 * 86400
_CERTIFICATES = {
    "server": ("The API server's certificate", "Restart k3s or RKE2, or run `kubeadm certs renew all`."),
    "client": ("The kubeconfig's client certificate", "Renew it, and fetch the new kubeconfig."),
}


def evaluate_clocks(site: Site) -> Iterator[Outcome]:
    site.get_required_data("version")
    offset = (site.snapshot.get("server_clock_offset") or 0) + site.snapshot.get("reader_clock_offset", 0)
    if abs(offset) > MAX_SKEW_SECONDS:
        direction = "ahead of" if offset > 0 else "behind"
        summary = (
            f"The API server's clock is {format_duration(abs(offset))} {direction} that of the machine that checked it."
        )
        yield Outcome(Status.WARN, HealthReason.CLOCK_SKEW, summary, "Synchronize the clocks with NTP.", "server")


def evaluate_certificates(site: Site) -> Iterator[Outcome]:
    certificates: dict[str, CertificateRecord] = site.get_required_data("certificates")
    for name, certificate in certificates.items():
        age = get_elapsed_seconds(site.snapshot, certificate["not_before"])
        remaining = -get_elapsed_seconds(site.snapshot, certificate["not_after"])
        if remaining <= _EXPIRY_WARNING_SECONDS and age + remaining >= _MIN_LIFETIME_SECONDS:
            title, remedy = _CERTIFICATES[name]
            summary = f"{title} {'expires' if remaining > 0 else 'expired'} on {certificate['not_after'][:10]}."
            yield Outcome(Status.WARN, HealthReason.CERTIFICATE_EXPIRING, summary, remedy, name)
