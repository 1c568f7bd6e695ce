"""Builds an admission webhook that is served by the Service policy/hook."""

from tests.support.objects import build_resource


def build_webhook_configuration(rule=None, **fields):
    webhook = {
        "name": "pods.policy.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"namespace": "policy", "name": "hook"}},
        "rules": [
            {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], **(rule or {})}
        ],
        **fields,
    }
    return build_resource(
        "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "policy", webhooks=[webhook]
    )
