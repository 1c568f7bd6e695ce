"""The order of a detached Helm job's steps, with Helm and the API server replaced."""

from plugins.module_utils._common.errors import ReadError
from plugins.module_utils._deployment import jobs
from plugins.module_utils._model.options import Options


def test_a_failed_diagnosis_does_not_prevent_the_rollback(monkeypatch):
    commands = []

    def run_helm(_, name, *flags):
        commands.append(name)
        if name == "upgrade":
            raise ReadError("helm_failed", "It timed out.")

    def diagnose_failure(*_):
        raise KeyError("involvedObject")

    monkeypatch.setattr(jobs._JobRunner, "_run_helm", run_helm)
    monkeypatch.setattr(jobs, "connect_api", lambda *_: None)
    monkeypatch.setattr(jobs, "diagnose_failure", diagnose_failure)
    monkeypatch.setattr(jobs, "read_stored_release", lambda *_: {"latest_revision": 2, "latest_status": "failed"})
    job = {"action": "deploy", "helm": {"major_version": 4}, "wait": True, "flags": [], "target": {}, "secrets": []}
    job.update(latest_revision=1, previous_revision=1, contents={"selectors": [], "objects": []})

    result = jobs._JobRunner(Options(), job).run()

    assert commands == ["upgrade", "rollback"]
    assert result == {"error": "It timed out.", "faults": [], "recovery": "The release was rolled back to revision 1."}
