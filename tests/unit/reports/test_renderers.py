"""The report's forms, each read back by a real parser."""

from xml.etree import ElementTree

from markdown_it import MarkdownIt
from prometheus_client.parser import text_string_to_metric_families

from plugins.plugin_utils._config.settings import FleetSettings
from plugins.plugin_utils._fleet.gate import decide_gate
from plugins.plugin_utils._fleet.verdict import build_unread_result
from plugins.plugin_utils._reports.html import render_html
from plugins.plugin_utils._reports.junit import render_junit
from plugins.plugin_utils._reports.markdown import render_markdown
from plugins.plugin_utils._reports.prometheus import render_prometheus
from plugins.plugin_utils._reports.terminal import render_terminal
from tests.support import objects
from tests.support.evaluation import evaluate_objects

NODE = objects.build_node("edge-1", 8, "32Gi")
MARKUP = "<img src=x> ]]> & [a](http://x.invalid) ![b](y) *c* _d_ `e` | # \\"


def build_report(sites):
    return decide_gate(sites, FleetSettings())


def test_findings_are_grouped_by_cause_with_one_remedy():
    sites = {f"site-{n}": evaluate_objects(NODE, pull_secrets=["regcred"]) for n in range(37)}
    text = render_terminal(build_report({**sites, "other": evaluate_objects(NODE, pull_secrets=["mirror"])}))
    assert "37 sites: pull_secret, secret_missing" in text
    assert text.count("Secret regcred is missing") == text.count("docker-registry regcred") == 1
    assert "other: Secret mirror is missing" in text


def test_a_remedy_with_one_sites_figures_names_that_site():
    sites = {"near": evaluate_objects(NODE, requests="cpu=9"), "far": evaluate_objects(NODE, requests="cpu=20")}
    assert "Remedy: (as at near) Free 1 CPU on edge-1" in render_terminal(build_report(sites))


def test_a_long_table_drops_only_ready_sites():
    sites = {
        **dict.fromkeys(map(str, range(80)), evaluate_objects(NODE)),
        "last": evaluate_objects(NODE, requests="cpu=9"),
    }
    lines = render_terminal(build_report(sites)).splitlines()
    assert lines[2].split()[:2] == ["last", "blocked"]
    assert "... and 30 more ready sites" in lines


def test_a_site_that_was_not_read_is_unknown_in_every_column():
    sites = {
        "read": evaluate_objects(NODE, endpoints=["https://127.0.0.1:1"]),
        "off": build_unread_result("host_unreachable", "It is down."),
    }
    rows = {words[0]: words for words in map(str.split, render_terminal(build_report(sites)).splitlines()) if words}
    assert "EGRESS" in rows["SITE"]
    assert set(rows["off"][2:]) == {"?"}


def test_junit_has_a_failure_for_each_failed_check():
    waiver = {"check": "node_fit", "reason": "too_small", "why": "on order", "until": "2999-01-01"}
    sites = {
        "good": evaluate_objects(NODE),
        "bad": evaluate_objects(NODE, requests="cpu=9", pull_secrets=["regcred"]),
        "waived": evaluate_objects(NODE, requests="cpu=9", waivers=[waiver]),
        "off": build_unread_result("host_unreachable", "It is down."),
    }
    root = ElementTree.fromstring(render_junit(build_report(sites)))

    def cases(tag):
        return {(case.get("classname"), case.get("name")) for case in root.iterfind(f".//testcase[{tag}]")}

    assert cases("failure") == {("bad", "node_fit"), ("bad", "pull_secret")}
    assert cases("error") == {("gate", "gate"), ("off", "read")}
    assert ("waived", "node_fit") in cases("skipped")
    assert (root.get("failures"), root.get("errors")) == ("2", "2")


def test_markup_and_control_characters_stay_text():
    report = build_report({f"{MARKUP}\x1b[2J\n": build_unread_result("unreachable", f"{MARKUP}\x00\u202e")})
    name, summary = f"{MARKUP}\\x1b[2J\\n", f"{MARKUP}\\x00\\u202e"

    assert name in render_terminal(report)
    suite = ElementTree.fromstring(render_junit(report))[1]
    assert (suite.get("name"), suite.find(".//error").get("message")) == (name, summary)
    blocks = [
        token for token in MarkdownIt("js-default", {"html": True}).parse(render_markdown(report)) if token.children
    ]
    parts = [part for block in blocks for part in block.children if "src=x" in block.content]
    assert [(part.type, part.content) for part in parts] == [("text", f"{name}: {summary}"), ("text", name)]


def test_every_format_shows_a_failed_deployment_as_failed_with_the_evaluated_size():
    deployment = {"status": "failed", "reason": "helm_failed", "summary": "It failed."}
    failed = {**evaluate_objects(NODE, requests="cpu=2,memory=3Gi"), "deployment": deployment}
    report = build_report({"good": evaluate_objects(NODE), **{f"site-{index}": failed for index in range(9)}})

    first_row = render_terminal(report).splitlines()[2].split()
    assert (first_row[:2], first_row[-1]) == (["site-0", "failed"], "cpu=2,memory=3Gi")
    assert render_markdown(report).count(" | failed | ") == 9
    assert (render_html(report).count('data-verdict="failed"'), ">1 ready<" in render_html(report)) == (9, True)
    assert ElementTree.fromstring(render_junit(report)).get("failures") == "9"


def test_the_job_size_is_the_one_that_node_fit_evaluated():
    client = objects.build_client(env={"RESOURCE_REQUESTS": "cpu=15,memory=61Gi", "RESOURCE_PROVENANCE": "installer"})
    result = evaluate_objects(objects.build_node("edge-1", 4, "16Gi"), client)
    assert result["checks"]["envelope"]["size"] == "cpu=3,memory=13Gi"
    assert render_terminal(build_report({"a": result})).splitlines()[2].endswith("cpu=15,memory=61Gi")


def test_the_table_fits_120_columns_with_every_check():
    result = evaluate_objects(NODE, requests="cpu=6,memory=29844Mi", gpu_requests="nvidia.com/gpu=1")
    names = (
        "node_fit",
        "envelope",
        "pull_secret",
        "gpu_exposure",
        "machine_capacity",
        "cluster_health",
        "host",
        "egress",
        "rules",
        "release",
    )
    result["checks"] = dict.fromkeys(names, result["checks"]["node_fit"])
    site = {**result, "deployment": {"status": "would_upgrade", "summary": ""}}
    assert max(map(len, render_terminal(build_report({"clinic-north-east-042": site})).splitlines()[1:3])) <= 120


def test_a_prometheus_parser_reads_the_metrics():
    name = 'a "quoted" \\ site'
    sites = {name: evaluate_objects(NODE, pull_secrets=["a", "b"]), "good": evaluate_objects(NODE)}
    text = render_prometheus(decide_gate(sites, FleetSettings(), groups={"all": list(sites), "eu": ["good"]}))
    samples = [
        (sample.name.removeprefix("edge_preflight_"), sample.labels, sample.value)
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    ]
    assert ("gate_open", {}, 0) in samples
    assert ("sites", {"verdict": "ready"}, 1) in samples
    assert ("group_ready_sites", {"group": "eu"}, 1) in samples
    cause = {"site": name, "check": "pull_secret", "reason": "secret_missing", "effect": "blocked"}
    assert samples.count(("site_cause", cause, 1)) == 1
