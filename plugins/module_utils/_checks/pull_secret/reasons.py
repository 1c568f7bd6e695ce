"""The reasons of the pull_secret check."""

from __future__ import annotations

from ..._model.finding import Reason


class PullReason(Reason):
    SOUND = "sound"
    NONE_NAMED = "none_named"
    INVALID_IMAGE = "invalid_image"
    SECRET_MISSING = "secret_missing"
    SECRET_WRONG_TYPE = "secret_wrong_type"
    SECRET_EMPTY = "secret_empty"
    SECRET_INVALID = "secret_invalid"
    NO_CREDENTIAL = "no_credential"
    NO_MATCH = "no_match"
    PULL_FAILING = "pull_failing"
    CREDENTIAL_REFUSED = "credential_refused"
    IMAGE_MISSING = "image_missing"
    IMAGE_NOT_ON_NODE = "image_not_on_node"
    REGISTRY_POLICY = "registry_policy"
    NODE_CONFIG_UNREADABLE = "node_config_unreadable"
    OBSOLETE_MANIFEST = "obsolete_manifest"
    ANONYMOUS_REFUSED = "anonymous_refused"
    RATE_LIMITED = "rate_limited"
    REGISTRY_TLS = "registry_tls"
    REGISTRY_UNREACHABLE = "registry_unreachable"
    REGISTRY_NO_ANSWER = "registry_no_answer"
    REGISTRY_NOT_ASKED = "registry_not_asked"
    WRONG_ARCHITECTURE = "wrong_architecture"
