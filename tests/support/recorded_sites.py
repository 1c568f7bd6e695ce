"""Sites that are judged from the demo's snapshots, for tests that need no cluster."""

from tests.lab.install import ROOT

SITES = ROOT / "examples" / "demo" / "sites"


def build_recorded_site(name="healthy", **variables):
    return {"preflight_snapshot_file": str(SITES / f"{name}.json"), "preflight_verify_registry": False, **variables}
