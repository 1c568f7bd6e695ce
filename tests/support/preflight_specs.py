"""Builds Troubleshoot Preflight specs."""


def build_analyzer(analyzer_type, *outcomes, **fields):
    """Each outcome is (status, when) or (status, when, message). `checkName` defaults to the type."""
    entries = [{status: dict(zip(("when", "message"), values, strict=False))} for status, *values in outcomes]
    return {analyzer_type: {"checkName": analyzer_type, "outcomes": entries, **fields}}


def build_spec(*analyzers):
    header = {"apiVersion": "troubleshoot.sh/v1beta2", "kind": "Preflight", "metadata": {"name": "app"}}
    return {**header, "spec": {"analyzers": list(analyzers)}}


def list_statuses(finding):
    return {result["name"]: result["status"] for result in finding["measured"]["results"]}
