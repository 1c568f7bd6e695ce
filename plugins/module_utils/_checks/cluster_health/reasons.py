"""The reasons of the cluster_health check."""

from __future__ import annotations

from ..._model.finding import Reason


class HealthReason(Reason):
    HEALTHY = "healthy"
    DNS_DOWN = "dns_down"
    WEBHOOK_DOWN = "webhook_down"
    NAMESPACE_TERMINATING = "namespace_terminating"
    CLIENT_CRASH_LOOPING = "client_crash_looping"
    CLIENT_RESTARTING = "client_restarting"
    CLIENT_PENDING = "client_pending"
    CLAIM_UNBOUND = "claim_unbound"
    NODE_PRESSURE = "node_pressure"
    NODE_LEASE_STALE = "node_lease_stale"
    API_SERVICE_DOWN = "api_service_down"
    CLOCK_SKEW = "clock_skew"
    CERTIFICATE_EXPIRING = "certificate_expiring"
