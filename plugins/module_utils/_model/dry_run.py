"""The request and the result of a release's server-side dry run."""

from __future__ import annotations

from typing import Literal, TypedDict

from .._common.schema import Json
from .._kubernetes.quantity import Amounts
from .finding import StringEnum
from .records import QuotaRecord

# In the order in which Helm runs them. `setup` is the release's namespace and Helm's record of the release.
Phase = Literal["crds", "setup", "pre_hook", "main", "removal", "post_hook", "job"]
PHASES: tuple[Phase, ...] = ("crds", "setup", "pre_hook", "main", "removal", "post_hook", "job")


class PlannedDocument(TypedDict):
    phase: Phase
    document: Json


class DryRunRequest(TypedDict):
    """`documents`, `stored_documents` and `secrets` hold credentials."""

    release: str
    namespace: str
    creates_namespace: bool
    # The number of the revision that Helm would create.
    revision: int
    is_upgrade: bool
    waits: bool
    helm_major_version: int
    # Within a phase, hooks are in the order in which they run.
    documents: list[PlannedDocument]
    stored_documents: list[Json]
    # The CustomResourceDefinitions of the chart's `crds/` that an upgrade does not apply.
    skipped_definitions: list[Json]
    secrets: list[str]


class RejectionCause(StringEnum):
    FORBIDDEN = "forbidden"
    NOT_OWNED = "not_owned"
    OWN_NAMESPACE = "own_namespace"
    ALREADY_EXISTS = "already_exists"
    TERMINATING = "terminating"
    POD_SECURITY = "pod_security"
    POLICY = "policy"
    WEBHOOK_DOWN = "webhook_down"
    QUOTA = "quota"
    LIMITS = "limits"
    ALLOCATED = "allocated"
    IMMUTABLE = "immutable"
    MISSING_DEPENDENCY = "missing_dependency"
    INVALID = "invalid"
    RECORD_TOO_LARGE = "record_too_large"
    KIND_NOT_SERVED = "kind_not_served"
    DEFINITION_SKIPPED = "definition_skipped"
    DEFINITION_TOO_LATE = "definition_too_late"
    STORED_KIND_NOT_SERVED = "stored_kind_not_served"
    # Helm 3 only logs a delete that fails.
    LEFT_BEHIND = "left_behind"
    # These three are missing evidence, and not a refusal.
    NO_RESPONSE = "no_response"
    PROBE_FORBIDDEN = "probe_forbidden"
    NOT_TESTABLE = "not_testable"


class Rejection(TypedDict):
    # A value of RejectionCause.
    cause: str
    # Such as "create" or "patch".
    verb: str
    # Such as "Deployment web" or "a pod of Deployment web".
    title: str
    namespace: str | None
    # The server's reason, with credentials masked.
    message: str


class NamespaceUsage(TypedDict):
    namespace: str
    quotas: list[QuotaRecord]
    # The peak of what the release adds, without pods, under each resource name that a quota may use.
    added: Amounts


class DryRunRecord(TypedDict):
    object_count: int
    rejections: list[Rejection]
    usage: list[NamespaceUsage]
    # [namespace, name] of each unbound claim that Helm would wait for, and that no pod would mount by then.
    unmounted_claims: list[list[str]]
