"""The report as JUnit XML: a suite for each site, and a case for each check."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ...module_utils._common.text import escape_unprintable, format_name_list
from .._storage.baseline import DEPLOYMENT_CHECK
from .._storage.records import DeploymentStatus, Report, SiteResult
from . import view

# By a cause's effect, worst first.
_TAGS = {
    "failed": "failure",
    "blocked": "failure",
    "interrupted": "error",
    "unverified": "error",
    "deferred": "skipped",
}
_COUNTED_TAGS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render_junit(report: Report) -> str:
    root = Element("testsuites", name="edge.preflight", timestamp=report["generated_at"])
    gate = SubElement(SubElement(root, "testsuite", name="gate"), "testcase", classname="gate", name="gate")
    if not report["gate"]["open"]:
        SubElement(gate, "error", type="gate_shut", message=escape_unprintable(report["gate"]["summary"]))
    changes = (
        f"{group.label}, {group.description}: {format_name_list(group.sites, 20)}"
        for group in view.group_changes(report)
    )
    notes = [view.describe_baseline(report), *changes, view.describe_coverage(report), *view.describe_groups(report)]
    if any(notes):
        SubElement(gate, "system-out").text = "\n".join(map(escape_unprintable, filter(None, notes)))
    for name, site in report["sites"].items():
        _add_site(SubElement(root, "testsuite", name=escape_unprintable(name)), site)
    for element in (root, *root):
        for attribute, tag in _COUNTED_TAGS.items():
            element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add_site(suite: Element, site: SiteResult) -> None:
    all_causes, deployment = view.list_causes(site), site.get("deployment")
    names = [*site["checks"], *(cause["check"] for cause in all_causes), *[DEPLOYMENT_CHECK] * bool(deployment)]
    for name in dict.fromkeys(names):
        case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=escape_unprintable(name))
        finding, causes = site["checks"].get(name), [cause for cause in all_causes if cause["check"] == name]
        details = "\n".join(
            escape_unprintable(f"{cause['summary']} {cause['remedy']} {view.describe_waiver(cause)}".strip())
            for cause in causes
        )
        if worst := next((cause for effect in _TAGS for cause in causes if cause["effect"] == effect), None):
            attributes = {"type": escape_unprintable(worst["reason"]), "message": escape_unprintable(worst["summary"])}
            SubElement(case, _TAGS[worst["effect"] or ""], attributes).text = details
        elif finding and (finding["status"] == "unknown" or view.is_waived(finding)):
            message = f"{finding['summary']} {view.describe_waiver(finding)}".strip()
            SubElement(case, "skipped", message=escape_unprintable(message))
        elif finding:
            SubElement(case, "system-out").text = details or escape_unprintable(finding["summary"])
        elif deployment and deployment["status"] in (DeploymentStatus.NOT_STARTED, DeploymentStatus.SKIPPED):
            SubElement(case, "skipped", message=escape_unprintable(deployment["summary"]))
        elif deployment:
            SubElement(case, "system-out").text = escape_unprintable(deployment["summary"])
