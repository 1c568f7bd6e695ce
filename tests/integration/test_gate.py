"""The gate through ansible-playbook: what opens it, and what must not."""

import os
import re
import signal
import socket
import subprocess

import pytest
import yaml

from tests.lab.pki import Authority
from tests.lab.playbook import BIN, build_environment, build_local_inventory
from tests.lab.process import stop_process_tree, wait_until
from tests.support import objects
from tests.support.recorded_sites import build_recorded_site

ROLE = "edge.preflight.preflight"
REPORT_FILES = {"retry.txt", *(f"report.{suffix}" for suffix in ("json", "xml", "md", "html", "prom"))}
NEXT_TASK = {"ansible.builtin.debug": {"msg": "the next task ran"}}
MIXED = {"good": build_recorded_site(), "small": build_recorded_site("too-small")}


def build_role_task(name):
    return {"ansible.builtin.import_role": {"name": ROLE, "tasks_from": name}}


def build_play(*tasks, **keywords):
    return {"hosts": "all", "gather_facts": False, "tasks": list(tasks), **keywords}


@pytest.mark.parametrize(("min_ready", "is_open"), [("50", True), ("50.1", False)])
def test_offline_sites_count_toward_min_ready(run_playbook, offline, min_ready, is_open):
    inventory = build_local_inventory(
        off=offline, a=build_recorded_site(), b=build_recorded_site(), small=build_recorded_site("too-small")
    )
    run = run_playbook(inventory, args=["-e", f"preflight_min_ready={min_ready}"])
    assert run.verdicts == {"off": "unverified", "a": "ready", "b": "ready", "small": "blocked"}
    assert (run.rc == 0, run.report["gate"]["open"]) == (is_open, is_open)
    assert {path.name for path in run.report_dir.iterdir()} == REPORT_FILES


@pytest.mark.parametrize(
    "arguments",
    [
        ["--limit", "small"],
        ["--tags", "other"],
        ["--skip-tags", "always"],
        ["--skip-tags", "tagged"],
        ["--check"],
        ["-e", "preflight_hosts=nothing"],
        ["-e", "preflight_hosts=good", "--limit", "small"],
        ["-e", '{"preflight": {"verdict": "ready"}, "preflight_gate": {"gate": {"open": true}}}'],
        ["--start-at-task", "Decide on the fleet"],
    ],
    ids=" ".join,
)
def test_nothing_on_the_command_line_bypasses_it(run_playbook, arguments):
    run = run_playbook(build_local_inventory(**MIXED), args=arguments)
    assert run.rc != 0, run.output
    assert "gate" in run.output.partition("[ERROR]")[2]


def test_an_empty_inventory_fails(run_playbook):
    run = run_playbook({"all": {"hosts": {}}})
    assert run.rc != 0
    assert "No site matches all" in run.output


def test_only_targeted_sites_count(run_playbook):
    run = run_playbook(build_local_inventory(**MIXED), args=["--limit", "good"])
    assert (run.rc, run.verdicts) == (0, {"good": "ready"})


def test_cached_facts_never_open_it(run_playbook, tmp_path):
    cache = {"ANSIBLE_CACHE_PLUGIN": "jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(tmp_path / "facts")}
    inventory = build_local_inventory(good=build_recorded_site())
    assert run_playbook(inventory, env=cache).rc == 0
    cached = {"ansible.builtin.assert": {"that": "ansible_facts.preflight.verdict == 'ready'"}}

    run = run_playbook(inventory, env=cache, playbook=[build_play(cached, build_role_task("gate"))])

    assert "All assertions passed" in run.output
    assert (run.rc, run.verdicts) == (2, {"good": "unverified"})


def test_fleet_values_may_come_from_the_inventory_unless_they_conflict(run_playbook):
    sites = {name: {**site, "preflight_min_ready": 50} for name, site in MIXED.items()}
    assert run_playbook(build_local_inventory(**sites)).rc == 0

    sites["small"]["preflight_min_ready"] = "10%"
    run = run_playbook(build_local_inventory(**sites))
    assert run.rc != 0
    assert "preflight_min_ready holds for the whole fleet, but it is set to 10" in run.output


def test_a_variable_that_a_play_cannot_see_is_refused(run_playbook):
    run = run_playbook(build_local_inventory(good=build_recorded_site(preflight_hosts="good")))
    assert run.rc != 0
    assert "preflight_hosts is in the inventory" in run.output


def test_a_lost_batch_does_not_end_the_checks(run_playbook, offline):
    inventory = build_local_inventory(a=offline, b=offline, **{name: build_recorded_site() for name in "cdef"})
    run = run_playbook(
        inventory,
        {"preflight_min_ready": 60},
        playbook=[build_play(build_role_task("survey"), serial=2), build_play(build_role_task("gate"))],
    )
    assert (run.rc, list(run.verdicts.values())) == (0, ["unverified"] * 2 + ["ready"] * 4)


def test_the_role_publishes_facts_before_it_asserts(run_playbook):
    show = {"ansible.builtin.debug": {"msg": "{{ inventory_hostname }}={{ preflight.checks.node_fit.reason }}"}}
    went_on = {"ansible.builtin.debug": {"msg": "{{ inventory_hostname }} went on"}}
    block = {"block": [{"ansible.builtin.include_role": {"name": ROLE}}, went_on], "always": [show]}
    inventory = build_local_inventory(**MIXED, typo=build_recorded_site(preflight_timeout="soon"))

    run = run_playbook(inventory, playbook=[build_play(block)], report=False)

    assert run.rc == 2
    for text in ("good=fits", "small=too_small", "typo=bad_variable", "good went on", "The site is blocked. No node"):
        assert text in run.output
    assert run.output.count(" went on") == 1
    assert "WARNING" not in run.output


def test_an_interrupted_run_leaves_no_earlier_report_and_no_key(run_playbook, tmp_path, tmp_path_factory):
    reports, directory = tmp_path / "reports", tmp_path / "directory"
    scratch = tmp_path_factory.mktemp("scratch")  # Short, as Ansible puts a Unix socket in it.
    assert run_playbook(build_local_inventory(good=build_recorded_site()), {"preflight_report_dir": reports}).rc == 0
    directory.mkdir()
    identity = Authority().issue("site")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server = {"server": f"https://127.0.0.1:{silent.getsockname()[1]}", "insecure-skip-tls-verify": True}
        kubeconfig = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
            "clusters": [{"name": "c", "cluster": server}],
            "users": [
                {
                    "name": "c",
                    "user": {
                        f"client-{name}-data": objects.encode_base64(getattr(identity, name))
                        for name in ("certificate", "key")
                    },
                }
            ],
        }
        site = {"preflight_kubeconfig": kubeconfig, "preflight_report_dir": str(reports)}
        (directory / "hosts.yml").write_text(yaml.safe_dump(build_local_inventory(good=site)))
        child = subprocess.Popen(
            [BIN / "ansible-playbook", "-i", directory / "hosts.yml", "edge.preflight.check"],
            env={**build_environment(directory), "TMPDIR": str(scratch)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            silent.settimeout(60)
            with silent.accept()[0]:
                assert list(scratch.glob("edge-preflight-*/*"))
                os.killpg(child.pid, signal.SIGINT)
                assert child.wait(60) != 0
        finally:
            stop_process_tree(child)
    assert {path.name for path in reports.iterdir()} == {"baseline.json", "retry.txt"}
    wait_until(lambda: not list(scratch.glob("edge-preflight-*")), "the key file to go", timeout=10)


def test_a_full_disk_leaves_no_half_report_and_shuts_the_gate(run_playbook, tmp_path):
    reports = tmp_path / "reports"
    inventory = build_local_inventory(**{f"site-{number}": build_recorded_site() for number in range(12)})
    assert run_playbook(inventory, {"preflight_report_dir": reports}).rc == 0

    # A cap on each file's size fails a write part of the way through, as a full disk does.
    run = run_playbook(inventory, {"preflight_report_dir": reports}, wrapper=["prlimit", "--fsize=30000"])

    assert run.rc != 0
    assert "report.html can't be written: File too large" in run.output
    assert {path.name for path in reports.iterdir()} == {"baseline.json", "retry.txt"}


@pytest.mark.parametrize(
    "playbook",
    ["edge.preflight.check", [build_play(build_role_task("survey"), build_role_task("gate"), NEXT_TASK)]],
    ids=["playbook", "role"],
)
def test_a_shut_gate_is_charged_to_the_sites_that_closed_it(run_playbook, playbook):
    sites = {**MIXED, "also-small": build_recorded_site("too-small")}
    run = run_playbook(build_local_inventory(**sites), playbook=playbook)
    assert run.rc == 2
    assert sorted(re.findall(r"(?m)^fatal: \[(.*?)\]", run.output)) == ["also-small", "small"]
    assert run.output.count("Origin: ") == 1
    assert "the next task ran" not in run.output


def test_a_shut_gate_ends_the_playbook_that_imports_it(run_playbook):
    run = run_playbook(
        build_local_inventory(**MIXED), playbook=[{"import_playbook": "edge.preflight.check"}, build_play(NEXT_TASK)]
    )
    assert (run.rc, "the next task ran" in run.output) == (2, False)


def test_the_gate_module_alone_fails_its_own_task(run_playbook):
    gate = {"edge.preflight.gate": None, "run_once": True, "any_errors_fatal": True}
    survey = {"edge.preflight.survey": None, "register": "survey", "failed_when": "'node_fit' not in survey.checks"}
    run = run_playbook(build_local_inventory(**MIXED), playbook=[build_play(survey, gate, NEXT_TASK)])
    assert (run.rc, run.verdicts, "the next task ran" in run.output) == (
        2,
        {"good": "ready", "small": "blocked"},
        False,
    )


def test_a_site_that_the_gate_tolerates_does_not_change_the_exit_status(run_playbook, sshd, tmp_path):
    python = tmp_path / "rebooting-python"
    python.write_text("#!/bin/sh\nexit 255\n")  # The exit status of ssh when its connection closes.
    python.chmod(0o755)
    # The first host also runs the tasks that run once.
    sites = {
        "undefined": {"ansible_connection": "ssh", "ansible_host": "{{ nowhere }}"},
        "rebooting": sshd.get_host_variables(python),
        **{name: build_recorded_site() for name in "ab"},
    }
    run = run_playbook(build_local_inventory(**sites), {"preflight_min_ready": 50})
    assert (run.rc, list(run.verdicts.values())) == (0, ["unverified", "unverified", "ready", "ready"]), run.output
    assert "'nowhere' is undefined" in run.report["sites"]["undefined"]["summary"]


def test_a_host_whose_own_task_failed_is_not_ready(run_playbook):
    own_task = {"ansible.builtin.assert": {"that": "inventory_hostname != 'a'"}}
    inventory = build_local_inventory(**{name: build_recorded_site() for name in "abc"})
    run = run_playbook(
        inventory, playbook=[build_play(build_role_task("survey"), own_task, build_role_task("gate"), NEXT_TASK)]
    )
    assert (run.rc, run.verdicts) == (2, {"a": "blocked", "b": "ready", "c": "ready"})
    assert "the next task ran" not in run.output


@pytest.mark.parametrize("strategy", ["free", "host_pinned"])
def test_a_strategy_without_lockstep_is_named(run_playbook, strategy):
    play = build_play(build_role_task("survey"), build_role_task("gate"), NEXT_TASK, strategy=strategy)
    run = run_playbook(build_local_inventory(a=build_recorded_site(), b=build_recorded_site()), playbook=[play])
    assert (run.rc, f"strategy {strategy}" in run.output, "the next task ran" in run.output) == (2, True, False)


def test_a_name_that_matches_no_host_keeps_it_shut(run_playbook):
    run = run_playbook(build_local_inventory(**MIXED), args=["-e", "preflight_hosts=good,godo"])
    assert run.rc != 0
    assert "No site matches godo in preflight_hosts, so the gate stays shut. Did you mean good?" in run.output


def test_changes_survive_a_limited_run_and_the_retry_list_is_a_limit(run_playbook, tmp_path):
    def run_check(*args, **kinds):
        inventory = build_local_inventory(**{name: build_recorded_site(kind) for name, kind in kinds.items()})
        return run_playbook(
            inventory, {"preflight_report_dir": tmp_path / "reports", "client_chart": "./client"}, args=args
        )

    first = run_check(a="healthy", b="too-small", c="healthy")
    retry = run_check(f"--limit=@{tmp_path}/reports/retry.txt", a="healthy", b="healthy", c="healthy")
    nothing_to_retry = run_check(f"--limit=@{tmp_path}/reports/retry.txt", a="healthy", b="healthy", c="healthy")
    full = run_check(a="bad-secret", b="healthy", c="healthy")

    def list_changes(run):
        return {name: (change["verdict_before"], change["verdict"]) for name, change in run.report["changes"].items()}

    assert (list_changes(first), list_changes(retry)) == ({}, {"b": ("blocked", "ready")})
    assert "This run covers 1 of the inventory's 3 sites." in retry.output
    assert (nothing_to_retry.rc, "so there is nothing to retry" in nothing_to_retry.output) == (2, True)
    assert list_changes(full) == {"a": ("ready", "blocked")}
    assert full.output.index("regressed  ready to blocked: a") < full.output.index("VERDICT")
    assert first.output.count("`rollout --check` checks the chart") == 1
