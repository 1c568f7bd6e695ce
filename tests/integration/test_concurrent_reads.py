"""Local sites are read at once whatever `forks` is, with the results that each would get alone."""

import json
import threading

from plugins.plugin_utils._fleet.shards import LARGE_FLEET_SIZE
from tests.lab import helm
from tests.lab.faults import KubeconfigFactory
from tests.lab.playbook import build_local_inventory
from tests.support import objects
from tests.support.recorded_sites import build_recorded_site

# Ansible's validation of a role's arguments would run each lookup once more.
ROLE = {"name": "edge.preflight.preflight", "rolespec_validate": False}
SURVEY = {"ansible.builtin.import_role": {**ROLE, "tasks_from": "survey"}}
GATE = {"ansible.builtin.import_role": {**ROLE, "tasks_from": "gate"}}
FACT_KEYS = (["preflight"], ["ansible_facts", "preflight"])


def build_counting_sites(factory, site_count, barrier_size):
    """Return sites whose node lists are answered only in groups of `barrier_size`, and the counts in flight."""
    barrier, in_flight, counts = threading.Barrier(barrier_size, timeout=30), [], []

    def wait_for_other_sites(_, request):
        if request.path.startswith("/api/v1/nodes"):
            in_flight.append(request)
            counts.append(len(in_flight))
            barrier.wait()
            in_flight.pop()

    kubeconfig = factory.build_proxied_kubeconfig(wait_for_other_sites)
    return {f"site-{index}": {"preflight_kubeconfig": kubeconfig} for index in range(site_count)}, counts


def test_concurrency_and_not_forks_limits_the_reads(run_playbook, cluster, tmp_path):
    cluster.apply(objects.build_node("edge-1"))
    with KubeconfigFactory(cluster, tmp_path) as factory:
        sites, counts = build_counting_sites(factory, site_count=12, barrier_size=6)
        run = run_playbook(build_local_inventory(**sites), {"preflight_concurrency": 6}, args=["--forks=1"])

    assert (run.rc, len(counts), max(counts)) == (0, 12, 6), run.output


def test_variables_and_keywords_mean_what_they_do_in_a_hosts_own_task(run_playbook, cluster, tmp_path):
    cluster.apply(objects.build_node("edge-1", 8, "32Gi"))
    log = tmp_path / "lookups.log"
    sites = {
        "small": {"cores": 1},
        "large": {"cores": 99},
        "alice": {"cores": 1, "site_kubeconfig": cluster.kubeconfig("alice")},
        "excluded": {"cores": 1},
        "module": {"cores": 1, "ansible_python_interpreter": "/usr/bin/python3"},
        "limited": {"cores": 1},
    }
    variables = {
        "preflight_kubeconfig": "{{ site_kubeconfig | default(admin_kubeconfig) }}",
        "admin_kubeconfig": cluster.kubeconfig(),
        "preflight_requests": "cpu={{ cores }},memory={{ memory }}",
        "preflight_namespace": "{{ lookup('pipe', 'echo ' ~ inventory_hostname ~ ' | tee -a ' ~ log) }}",
        "log": str(log),
    }

    def run_survey(**keywords):
        log.write_text("")
        survey = {**SURVEY, "when": "inventory_hostname != 'excluded'", **keywords}
        tasks = [{"ansible.builtin.set_fact": {"memory": "3Gi"}}, survey, GATE]
        play = {"hosts": "all", "gather_facts": False, "vars": variables, "tasks": tasks}
        run = run_playbook(build_local_inventory(**sites), playbook=[play], args=["--limit=!limited"])
        assert sorted(log.read_text().split()) == ["alice", "large", "module", "small"]
        return run

    concurrent, one_by_one = run_survey(), run_survey(throttle=1)

    assert concurrent.verdicts == {
        "small": "ready",
        "large": "blocked",
        "alice": "unverified",
        "excluded": "unverified",
        "module": "ready",
    }
    for name, site in concurrent.report["sites"].items():
        expected = one_by_one.report["sites"][name]
        assert (site["namespace"], site["causes"], site["checks"]["node_fit"]) == (
            expected["namespace"],
            expected["causes"],
            expected["checks"]["node_fit"],
        )
    assert concurrent.report["sites"]["small"]["checks"]["node_fit"]["measured"]["job"] == "cpu=1,memory=3Gi"


def test_a_large_fleet_gets_the_results_and_facts_of_one_task_for_each_host(run_playbook, cluster, offline, tmp_path):
    cluster.apply(objects.build_node("edge-1", 8, "32Gi"))
    live = {"preflight_kubeconfig": cluster.kubeconfig(), "preflight_verify_registry": False}
    rule = {"name": "not_last", "that": "inventory_hostname != ansible_play_hosts_all[-1]", "message": "It is last."}
    sites = {
        "offline": offline,
        "live": live,
        "module": {**live, "ansible_python_interpreter": "/usr/bin/python3"},
        "bad-user": {**live, "ansible_user": "{{ absent }}"},
        "unnamed": {},
        "odd:name": {**live, "preflight_requests": "cpu=99"},
        "limited": live,
        **{f"saved-{index}": {**build_recorded_site(), "preflight_rules": [rule]} for index in range(LARGE_FLEET_SIZE)},
    }
    facts_file, cache = tmp_path / "facts.json", tmp_path / "cache"
    forms = [f"groups.all | map('extract', hostvars, {keys}) | select('defined')" for keys in FACT_KEYS]
    content = f"{{{{ [{', '.join(forms)}] }}}}"
    save_facts = {"ansible.builtin.copy": {"dest": facts_file, "content": content}}
    last_play = {"hosts": "live", "gather_facts": False, "tasks": [save_facts]}

    def run_plays(first_play, **options):
        inventory, plays = build_local_inventory(**sites), [first_play, last_play]
        run = run_playbook(inventory, {"preflight_min_ready": 50}, playbook=plays, args=["--limit=!limited"], **options)
        assert run.rc == 0, run.output
        variables, ansible_facts = json.loads(facts_file.read_text())
        assert variables == ansible_facts
        return run, [(fact["verdict"], fact["causes"], fact["site"]) for fact in variables]

    expected, expected_facts = run_plays({"hosts": "all", "gather_facts": False, "tasks": [SURVEY, GATE]})
    cache_settings = {"ANSIBLE_CACHE_PLUGIN": "jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(cache)}
    check = {"ansible.builtin.import_playbook": "edge.preflight.check"}
    (sharded, facts), (_, facts_with_cache) = run_plays(check), run_plays(check, env=cache_settings)

    assert {name: verdict for name, verdict in sharded.verdicts.items() if verdict != "ready"} == {
        **dict.fromkeys(("offline", "bad-user", "unnamed"), "unverified"),
        **dict.fromkeys(("odd:name", f"saved-{LARGE_FLEET_SIZE - 1}"), "blocked"),
    }
    assert list(sharded.verdicts.items()) == list(expected.verdicts.items())
    assert facts == facts_with_cache == expected_facts
    assert len(facts) == len(list(cache.iterdir())) == len(sites) - len(("limited", "bad-user"))
    assert all("verdict" in path.read_text() for path in cache.iterdir())
    assert "ok: [saved-9]\n" in expected.output
    assert "ok: [saved-9]\n" not in sharded.output


def test_a_large_fleets_rollout_checks_the_chart(run_playbook, cluster):
    cluster.apply(objects.build_node("edge-1", 8, "32Gi"))
    sites = {f"saved-{index}": build_recorded_site() for index in range(LARGE_FLEET_SIZE)}
    sites["live"] = {"preflight_kubeconfig": cluster.kubeconfig(), "preflight_namespace": "default"}
    chart = {"client_chart": helm.APP_CHART, "client_release": "edge", "preflight_verify_registry": False}

    run = run_playbook(
        build_local_inventory(**sites),
        {**chart, "preflight_min_ready": 1},
        playbook="edge.preflight.rollout",
        args=["--check"],
    )

    assert {name: status for name, status in run.deployments.items() if status} == {"live": "would_install"}
    assert (run.rc, run.get_reasons("release")["saved-0"]) == (0, "saved_file")
