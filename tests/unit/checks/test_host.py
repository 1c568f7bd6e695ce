"""Each reason of the host check, machine capacity without Docker, and the collector of both."""

import pytest

from plugins.module_utils._collectors.context import ReadContext
from plugins.module_utils._collectors.host import disks, system
from plugins.module_utils._collectors.host.identity import read_boot_id
from plugins.module_utils._common.errors import InputError
from plugins.plugin_utils._config.variables import parse_options
from tests.support.evaluation import build_read_error, build_site, evaluate_objects, get_status_and_reason, run_check
from tests.support.objects import build_node
from tests.support.scheduling import GPU

GI = 2**30
SOUND, NOT_A_NODE = ("pass", "sound"), ("unknown", "not_a_node")


def build_disk(free_bytes=50 * GI, **fields):
    sizes = {"free_bytes": free_bytes, "total_bytes": 100 * GI, "free_inodes": 500, "total_inodes": 1000}
    return {"path": "/var/lib/kubelet", **sizes, "filesystem": "ext4", "holds_images": True, **fields}


def build_host(disk=None, data_disk=None, **fields):
    host = {
        "boot_id": "b",
        "nodes": ["a"],
        "memory": 32 * GI,
        "cpu": 8000,
        "virtualization": None,
        "physical_memory": None,
    }
    host |= {"disks": [disk or build_disk()], "gpu_driver": None, "is_clock_synchronized": True, **fields}
    return {"host": host, "datadirectories": [data_disk] if data_disk else []}


def run_host(recorded, *nodes, **variables):
    return run_check("host", build_site(*(nodes or [build_node("a")]), recorded=recorded, **variables))


@pytest.mark.parametrize(
    ("recorded", "variables", "expected"),
    [
        (build_host(build_disk(20 * GI)), {}, SOUND),
        (build_host(build_disk(20 * GI - 1)), {}, ("warn", "disk_low")),
        (build_host(build_disk(10 * GI)), {}, ("warn", "disk_low")),
        (build_host(build_disk(10 * GI - 1)), {}, ("fail", "disk_full")),
        (build_host(data_disk=build_disk(GI)), {}, ("fail", "disk_full")),
        (build_host(build_disk(GI)), {"profile": "generic"}, SOUND),
        (build_host(build_disk(GI)), {"min_free_disk": 0}, SOUND),
        (build_host(), {"profile": "generic", "min_free_disk": "60Gi"}, ("fail", "disk_full")),
        (build_host(build_disk(free_inodes=99)), {}, ("warn", "inodes_low")),
        (build_host(build_disk(free_inodes=0, total_inodes=0)), {}, SOUND),
        (build_host(data_disk=build_disk(filesystem="nfs4")), {}, ("fail", "network_filesystem")),
        (build_host(data_disk=build_disk(filesystem="fuse.sshfs")), {}, ("fail", "network_filesystem")),
        (build_host(data_disk=build_disk(filesystem="nfs4")), {"profile": "generic"}, SOUND),
        (build_host(is_clock_synchronized=False), {}, ("warn", "clock_unsynchronized")),
        (build_host(is_clock_synchronized=None), {}, SOUND),
        (build_host(disks=[]), {}, ("unknown", "disk_unmeasured")),
        ({"host": None}, {}, NOT_A_NODE),
        (build_read_error("host", "host_unreadable"), {}, ("unknown", "host_unreadable")),
    ],
)
def test_reasons(recorded, variables, expected):
    assert get_status_and_reason(run_host(recorded, **variables)) == expected


@pytest.mark.parametrize(
    ("driver", "variables", "expected"),
    [
        ("580.65.06", {}, SOUND),
        ("575.99", {}, ("warn", "gpu_driver_old")),
        ("575.99", {"gpu_fallback": False}, ("fail", "gpu_driver_old")),
        ("575.99", {"gpu_requests": ""}, SOUND),
        ("575.99", {"profile": "generic"}, SOUND),
        ("575.99", {"min_gpu_driver": "575.100"}, ("warn", "gpu_driver_old")),
        (None, {}, ("unknown", "gpu_driver_unknown")),
    ],
)
def test_gpu_driver(driver, variables, expected):
    finding = run_host(
        build_host(gpu_driver=driver), build_node("a", extra={GPU: 1}), **{"gpu_requests": f"{GPU}=1", **variables}
    )
    assert get_status_and_reason(finding) == expected


def test_labels_show_the_driver_of_another_machine():
    node = build_node("a", extra={GPU: 1}, labels={"nvidia.com/cuda.driver-version.full": "550.54.15"})
    finding = run_host({"host": None}, node, gpu_requests=f"{GPU}=1", gpu_fallback=False)
    assert get_status_and_reason(finding) == ("fail", "gpu_driver_old")


def build_booted_node(name):
    node = build_node(name)
    node["status"]["nodeInfo"]["bootID"] = f"boot-{name}"
    return node


@pytest.mark.parametrize(("other_free_bytes", "verdict"), [(GI, "blocked"), (50 * GI, "ready")])
def test_a_full_disk_on_another_machine_fails_only_if_no_node_remains(other_free_bytes, verdict):
    recorded = {"host": None, "kubelets/a": [build_disk(GI)], "kubelets/b": [build_disk(other_free_bytes)]}
    result = evaluate_objects(build_booted_node("a"), build_booted_node("b"), recorded=recorded)
    assert (result["verdict"], result["causes"][0]["reason"]) == (verdict, "disk_full")


@pytest.mark.parametrize(("kind", "reasons"), [("forbidden", []), ("timeout", ["timeout"])])
def test_an_unreadable_kubelet_keeps_the_verdict(kind, reasons):
    result = evaluate_objects(build_booted_node("a"), recorded={"host": None, **build_read_error("kubelets/a", kind)})
    assert (result["verdict"], [cause["reason"] for cause in result["causes"]]) == ("ready", reasons)


@pytest.mark.parametrize(
    ("fields", "expected", "text"),
    [
        ({}, ("pass", "matches"), "32Gi of the machine's 32Gi"),
        ({"virtualization": "wsl", "physical_memory": 64 * GI}, ("pass", "matches"), "the WSL VM's 32Gi"),
        ({"virtualization": "vm", "nodes": ["a", "b"]}, ("warn", "overclaimed"), "2.00× the VM's 32Gi"),
    ],
)
def test_machine_capacity_without_docker(fields, expected, text):
    finding = run_check("machine_capacity", build_site(build_node("a"), build_node("b"), recorded=build_host(**fields)))
    assert (get_status_and_reason(finding), finding.get("host_memory_bytes")) == (
        expected,
        fields.get("physical_memory"),
    )
    assert text in finding["summary"]


@pytest.mark.parametrize("variables", [{"min_free_disk": 10}, {"min_free_disk": "much"}, {"min_gpu_driver": 550.9}])
def test_invalid_thresholds(variables):
    with pytest.raises(InputError, match=next(iter(variables))):
        parse_options(variables)


def test_a_host_with_another_boot_id_is_not_read():
    with ReadContext(10) as context:
        assert system.read_host([{"name": "a", "boot_id": "other"}], set(), context) is None


def test_wsl_is_read_through_its_windows_programs(tmp_path, monkeypatch):
    files = {
        "proc/sys/kernel/osrelease": "6.6.87.2-microsoft-standard-WSL2",
        "proc/meminfo": "MemTotal:        8388608 kB",
        "mnt/c/Windows/System32/WindowsPowerShell/v1.0/powershell.exe": "#!/bin/sh\nprintf '17179869184\\r\\n'",
        "usr/lib/wsl/lib/nvidia-smi": "#!/bin/sh\necho 581.29",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setattr(system, "_ROOT", tmp_path)
    with ReadContext(30) as context:
        host = system.read_host([{"name": "a", "boot_id": read_boot_id(), "labels": {}}], set(), context)
    assert [host[key] for key in ("virtualization", "memory", "physical_memory", "gpu_driver")] == [
        "wsl",
        8 * GI,
        16 * GI,
        "581.29",
    ]


def test_a_path_has_the_filesystem_of_its_deepest_mount(tmp_path, monkeypatch):
    mounts_file = tmp_path / "mounts"
    mounts_file.write_text(f"/dev/a / ext4 rw 0 0\nnas:/x {tmp_path}/my\\040data nfs4 rw 0 0\n")
    monkeypatch.setattr(disks, "_MOUNTS_FILE", mounts_file)
    types = [disks.measure_disk(f"{tmp_path}/{name}")["filesystem"] for name in ("my data/mysql", "my database")]
    assert types == ["nfs4", "ext4"]


@pytest.mark.parametrize(
    ("free_bytes", "cached_images", "expected"),
    [(6 * GI, None, SOUND), (6 * GI - 1, None, ("fail", "images_do_not_fit")), (2 * GI, ["r.invalid/a:1"], SOUND)],
)
def test_missing_images_count_each_layer_once(free_bytes, cached_images, expected):
    layers = {"r.invalid/a:1": {"base": 3 * GI, "a": GI}, "r.invalid/b:1": {"base": 3 * GI, "b": 2 * GI}}
    probes = {f"images/default//{image}": {"result": "found", "layers": sizes} for image, sizes in layers.items()}
    recorded = {**build_host(build_disk(free_bytes)), **probes}
    finding = run_host(recorded, build_node("a", images=cached_images), images=list(layers), profile="generic")
    assert get_status_and_reason(finding) == expected
