"""Classifies the API server's refusal of a dry run, and extracts its reason."""

from __future__ import annotations

import re

from ...._common.errors import ReadError
from ...._model.dry_run import RejectionCause
from ...kubernetes.responses import ApiStatusError

# The first match decides. A webhook or a policy chooses its own status code and text, so those come first.
_CAUSE_PATTERNS = {
    r"does not support dry run|denied (the )?request: .*(?i:dry.?run.*\b(not|un)|\b(not|no|un\w+)\b.*dry.?run)": (
        RejectionCause.NOT_TESTABLE
    ),
    r"failed calling webhook": RejectionCause.WEBHOOK_DOWN,
    r"ValidatingAdmissionPolicy '|admission webhook \"": RejectionCause.POLICY,
    r"cannot \w+ resource|attempting to grant RBAC|must have cluster-admin": RejectionCause.FORBIDDEN,
    r"because it is being terminated": RejectionCause.TERMINATING,
    r"violates PodSecurity": RejectionCause.POD_SECURITY,
    r"exceeded quota": RejectionCause.QUOTA,
    r"status unknown for quota|the object has been modified": RejectionCause.NO_RESPONSE,
    r"failed quota|(usage|ratio) per (Pod|Container|PersistentVolumeClaim)": RejectionCause.LIMITS,
    r"is already allocated": RejectionCause.ALLOCATED,
    r"immutable|may not change|updates to statefulset spec|cannot change roleRef|can not be less than"
    r"|only dynamically provisioned": RejectionCause.IMMUTABLE,
    r"\" not found|no PriorityClass with name": RejectionCause.MISSING_DEPENDENCY,
    r"cannot (unmarshal|convert|restore)|unrecognized type|declared merge key|too large|larger than max": (
        RejectionCause.INVALID
    ),
}
_REFUSAL_CODES = (400, 403, 405, 413, 422)
# A validation error prints the field's whole value, which can be a pod template, before its reason.
_LONG_VALUE = re.compile(r'(Invalid value): (?:[\w.&*\[\]]*[{\[]|"\{|"map\[).{60,}?[}\]"]: (?=[a-z`]+ [\w`])')


class RejectionError(Exception):
    """`message` is not masked."""

    def __init__(self, cause: RejectionCause, verb: str, message: str) -> None:
        super().__init__(cause)
        self.cause, self.verb, self.message = cause, verb, message


def classify_error(error: ReadError, verb: str) -> RejectionError:
    if not isinstance(error, ApiStatusError):
        return RejectionError(RejectionCause.NO_RESPONSE, verb, str(error))
    message = _LONG_VALUE.sub(r"\1: ", error.message)
    if error.reason == "AlreadyExists":
        return RejectionError(RejectionCause.ALREADY_EXISTS, verb, message)
    default = RejectionCause.INVALID if error.status_code in _REFUSAL_CODES else RejectionCause.NO_RESPONSE
    # The object's own name, which the message starts with, could match a pattern.
    reason_text = re.sub(r'^\S+ "[^"]*" is (invalid|forbidden): ', "", message)
    cause = next((cause for pattern, cause in _CAUSE_PATTERNS.items() if re.search(pattern, reason_text)), default)
    # An error on an immutable pod ends with a diff of its spec.
    return RejectionError(cause, verb, re.split(r"\n(?:@@|\s*core\.)", message)[0])
