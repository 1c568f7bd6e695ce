"""Waves, deferral, the chart's content, and the diff."""

import base64
import io
import tarfile

import pytest

from plugins.module_utils._common.errors import ReadError
from plugins.plugin_utils._rollout.chart_content import read_chart_content
from plugins.plugin_utils._rollout.deferral import get_settled_deployment
from plugins.plugin_utils._rollout.diff import build_diffs
from plugins.plugin_utils._rollout.waves import plan_waves
from tests.support import objects

CHART_FILES = {
    "Chart.yaml": "name: app\nversion: 1.0.0\ndependencies: [{name: db, alias: store}]",
    "values.yaml": "a: 1",
}


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (["1", "10%", "100%"], "a b cdefgh"),
        (["3"], "abc def gh"),
        (["1", "50%"], "a bcde fgh"),
        (["eu", "100%"], "cd abefgh"),
        (["us", "eu"], "dgh c abef"),
        (["1", "all"], "a bcdefgh"),
        (["5", "us", "eu"], "abefd gh c"),
        (["empty", "2", "100%"], "ab cdefgh"),
    ],
)
def test_waves(entries, expected):
    groups = {"eu": "cdx", "us": "hgd", "empty": "", "all": "abcdefgh"}
    assert " ".join(map("".join, plan_waves(entries, list("abcdefgh"), groups))) == expected


@pytest.mark.parametrize(
    ("changes", "is_defer_requested", "expected"),
    [
        ({}, False, None),
        ({}, True, "defer_requested"),
        ({"busy_pods": ["job"]}, False, "site_busy"),
        ({"busy_pods": ["job"], "action": "install"}, False, None),
        ({"has_capacity_now": False}, False, "no_capacity_now"),
        ({"busy_pods": ["job"], "action": "none"}, True, "unchanged"),
    ],
)
def test_deferral(changes, is_defer_requested, expected):
    plan = {"action": "upgrade", "target": {"namespace": "a", "name": "b"}, "busy_pods": [], "has_capacity_now": True}
    deployment = get_settled_deployment({**plan, **changes}, is_defer_requested=is_defer_requested)
    assert (deployment and deployment.get("reason", deployment["status"])) == expected


def build_archive(files, modified_at=0):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"app/{path}")
            member.size, member.mtime = len(text), modified_at
            archive.addfile(member, io.BytesIO(text.encode()))
    return base64.b64encode(buffer.getvalue()).decode()


def test_the_digest_covers_content_and_subcharts_but_not_times():
    subchart = {"charts/db/Chart.yaml": "name: db", "charts/db/values.yaml": "port: 1\nglobal: {zone: a}"}
    content = read_chart_content(build_archive({**CHART_FILES, **subchart}))
    assert content.default_values == {"a": 1, "global": {"zone": "a"}, "store": {"port": 1, "global": {"zone": "a"}}}
    assert read_chart_content(build_archive({**CHART_FILES, **subchart}, modified_at=9)).digest == content.digest
    assert (
        read_chart_content(build_archive({**CHART_FILES, **subchart, "charts/db/templates/a": "x"})).digest
        != content.digest
    )


@pytest.mark.parametrize(
    "archive",
    ["bm90IGFuIGFyY2hpdmU=", build_archive({"values.yaml": ""}), build_archive({"Chart.yaml": "a: ["})],
    ids=["text", "no-metadata", "bad-yaml"],
)
def test_a_malformed_archive_is_refused(archive):
    with pytest.raises(ReadError, match="The chart can't be read"):
        read_chart_content(archive)


def test_the_diff_masks_secret_data_and_credentials():
    def build_objects(suffix):
        environment = {
            "MODE": f"mode-{suffix}",
            "DB_PASSWORD": f"typed-{suffix}",
            "URL": f"https://me:login-{suffix}@db",
        }
        return [
            objects.build_secret("s", {"key": f"stored-{suffix}", "same": "kept"}),
            objects.build_deployment("web", env=environment),
        ]

    unchanged, removed = objects.build_service_account("same"), objects.build_service_account("old")
    diffs = build_diffs([*build_objects("a"), unchanged, removed], [*build_objects("b"), unchanged], [], [])

    assert [(diff["after_header"], bool(diff["after"])) for diff in diffs] == [
        ("Secret default/s", True),
        ("Deployment default/web", True),
        ("ServiceAccount default/old", False),
    ]
    text = str(diffs)
    assert ("mode-a" in text, "mode-b" in text, text.count("(changed)")) == (True, True, 3)
    assert not any(
        word in text for word in ("typed-", "login-", objects.encode_base64("stored-a"), objects.encode_base64("kept"))
    )
