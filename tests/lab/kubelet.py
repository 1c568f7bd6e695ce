"""A one-node cluster with a real kubelet, containerd and runc, whose pods really run.

A test in any directory requests the `kubelet_cluster` fixture. It then runs in private namespaces (see
`isolated_worker`), together with its other fixtures, such as `registry`, `sshd` and `run_playbook`:

    def test_pod_starts(kubelet_cluster):
        pod = build_pod("web", image=kubelet_cluster.image)
        kubelet_cluster.apply(pod)
        kubelet_cluster.wait_for_pod_phase(pod, "Running")

- `KubeletCluster` is a `Cluster` with the scheduler and the workload, endpoint and volume-binding controllers.
- `image` is busybox. It sleeps until SIGTERM, unless the pod has a command such as `["sh", "-c", "exit 1"]`.
  `registry.push(repository, tag, platform, runnable=True)` publishes it under another name, on any lab registry.
- The node is `NODE_NAME`, with the machine's CPUs, memory and boot ID. Logs and `nodes/proxy` work.
- /var/lib, /var/log, /run and /etc/containerd are private and start empty. /var/lib reports 64 GiB.
- `write_hosts_file` configures mirrors and CAs. `restart_containerd` applies node logins.
- After each test, the objects, the pods, the pulled images and the containerd settings are reset.
- There is no default route, DNS, Service routing or volume provisioner. A hostPath volume under /var/lib works.
"""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from tests.lab import install, isolation
from tests.lab.cluster import WORKLOAD_CONTROLLERS, Cluster
from tests.lab.process import Process, wait_until
from tests.lab.registry import Registry
from tests.support.objects import Object

NODE_NAME = "lab-node"
HOSTS_DIRECTORY = Path("/etc/containerd/certs.d")
# The API server does not proxy to a loopback address. This one is on the namespace's own `lo`.
_NODE_ADDRESS = "10.200.0.1"
_CONTAINERD_SOCKET = Path("/run/containerd/containerd.sock")
_POD_NETWORK_FILE = Path("/etc/containerd/net.d/lab.conflist")
_CONTROLLERS = (*WORKLOAD_CONTROLLERS, "root-ca-cert-publisher", "endpoint", "endpointslice", "persistentvolume-binder")
_ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
_CONTAINERD_CONFIG = """\
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{sandbox_image}"
# Without CAP_SYS_RESOURCE, runc cannot lower a container's OOM score.
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{ bin_dir = "{cni_program_directory}", conf_dir = "{cni_config_directory}" }}

[plugins."io.containerd.grpc.v1.cri".registry]
config_path = "{hosts_directory}"
"""
_POD_NETWORK = {
    "cniVersion": "1.0.0",
    "name": "lab",
    "plugins": [{"type": "bridge", "isGateway": True, "ipam": {"type": "host-local", "subnet": "10.201.0.0/16"}}],
}
_KUBELET_CONFIG = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "address": "127.0.0.1",
    "containerRuntimeEndpoint": f"unix://{_CONTAINERD_SOCKET}",
    "cgroupDriver": "cgroupfs",
    "failSwapOn": False,
    "makeIPTablesUtilChains": False,
    "resolvConf": "",
    "volumePluginDir": "/var/lib/kubelet/volume-plugins",
    "evictionHard": {"nodefs.available": "1%", "imagefs.available": "1%"},
    "imageGCHighThresholdPercent": 100,
    "nodeStatusUpdateFrequency": "1s",
    "nodeStatusReportFrequency": "10s",
    "nodeStatusMaxImages": -1,
    "registryPullQPS": 0,
    "serializeImagePulls": False,
}


class KubeletCluster(Cluster):
    def __init__(self, directory: Path, version: str = "1.34") -> None:
        if not isolation.is_isolated():
            raise RuntimeError("KubeletCluster requires private namespaces: request the kubelet_cluster fixture.")
        super().__init__(directory, version, scheduler=True, controllers=_CONTROLLERS)
        self.registry = Registry(directory / "registry")
        self._containerd: Process | None = None

    def _get_extra_api_server_flags(self) -> list[str]:
        identity = self.authority.issue("kube-apiserver", "system:masters")
        return [
            f"--kubelet-client-certificate={self._write_file('kubelet-client.crt', identity.certificate)}",
            f"--kubelet-client-key={self._write_file('kubelet-client.key', identity.key)}",
            "--kubelet-preferred-address-types=InternalIP",
        ]

    def _start(self) -> None:
        try:
            isolation.run_command("ip", "address", "add", f"{_NODE_ADDRESS}/32", "dev", "lo")
            rule = ("-d", _NODE_ADDRESS, "-p", "tcp", "--dport", 10250, "-j", "REDIRECT")
            isolation.run_command("iptables", "-t", "nat", "-A", "OUTPUT", *rule)
        except OSError as error:
            raise install.UnavailableError(str(error)) from None
        _POD_NETWORK_FILE.parent.mkdir()
        _POD_NETWORK_FILE.write_text(json.dumps(_POD_NETWORK))
        self._cleanup.enter_context(self.registry)
        self._push_images()
        self.restart_containerd()
        super()._start()
        config = {**_KUBELET_CONFIG, "authentication": {"x509": {"clientCAFile": str(self.ca_file)}}}
        command = [
            self._get_program("kubelet"),
            f"--config={self._write_file('kubelet.json', json.dumps(config))}",
            f"--kubeconfig={self.write_kubeconfig('lab')}",
            f"--hostname-override={NODE_NAME}",
            f"--node-ip={_NODE_ADDRESS}",
        ]
        self._start_process("kubelet", command, self._is_node_ready, env=_ENVIRONMENT)
        wait_until(lambda: self.exists("/api/v1/namespaces/default/configmaps/kube-root-ca.crt"), "the root CA")
        self._etcd.save_state(ignored_prefixes=["leases/kube-node-lease/"])

    def _push_images(self) -> None:
        self._sandbox_image = self.registry.push("pause", runnable=True)
        self.image = self.registry.push("busybox", runnable=True)

    def _is_node_ready(self) -> bool:
        conditions = [row for node in self.get("/api/v1/nodes")["items"] for row in node["status"]["conditions"]]
        return any((condition["type"], condition["status"]) == ("Ready", "True") for condition in conditions)

    def get_node(self) -> Object:
        return self.get(f"/api/v1/nodes/{NODE_NAME}")

    def wait_for_pod_phase(self, pod: Object, phase: str) -> None:
        description = f"pod {pod['metadata']['name']} to be {phase}"
        wait_until(lambda: self.get(pod)["status"]["phase"] == phase, description, interval=0.1)

    def write_hosts_file(self, registry_host: str, content: str) -> None:
        """Write the hosts.toml of `registry_host`. containerd reads it at each pull."""
        (HOSTS_DIRECTORY / registry_host).mkdir(parents=True, exist_ok=True)
        (HOSTS_DIRECTORY / registry_host / "hosts.toml").write_text(content)

    def restart_containerd(self, extra_config: str = "") -> None:
        """Start containerd with `extra_config` appended to its config.toml. Running pods survive."""
        if self._containerd:
            self._containerd.stop()
        self._extra_config = extra_config
        config = _CONTAINERD_CONFIG.format(
            sandbox_image=self._sandbox_image,
            cni_program_directory=install.get_debian_program(install.CNI_BRIDGE).parent,
            cni_config_directory=_POD_NETWORK_FILE.parent,
            hosts_directory=HOSTS_DIRECTORY,
        )
        Path("/etc/containerd/config.toml").write_text(config + extra_config)
        _CONTAINERD_SOCKET.unlink(missing_ok=True)
        command = [install.get_debian_program("containerd")]
        self._containerd = self._start_process("containerd", command, _CONTAINERD_SOCKET.exists, env=_ENVIRONMENT)

    def run_ctr(self, *arguments: object) -> str:
        """Run containerd's client in the kubelet's containerd namespace, and return its output."""
        return isolation.run_command("ctr", f"--address={_CONTAINERD_SOCKET}", "--namespace=k8s.io", *arguments)

    def reset(self) -> None:
        def remove_pods() -> bool:
            # A controller may create a pod during the restore, and the kubelet would wait for the grace period.
            Cluster.reset(self)
            task_ids = self.run_ctr("tasks", "list", "--quiet").split()
            if task_ids:
                with suppress(OSError):  # The kubelet removes the same tasks concurrently.
                    self.run_ctr("tasks", "delete", "--force", *task_ids)
            # Until the kubelet has seen a pod's deletion, it recreates the sandbox and pulls its image again.
            pod_lists = self.get("/api/v1/pods"), self.get(f"/api/v1/nodes/{NODE_NAME}/proxy/pods")
            if task_ids or any(pod_list["items"] for pod_list in pod_lists):
                return False
            if image_names := self.run_ctr("images", "list", "--quiet").split():
                self.run_ctr("images", "remove", *image_names)
            return not image_names

        wait_until(remove_pods, "the node's containers and images to be removed", interval=0.2)
        shutil.rmtree(HOSTS_DIRECTORY, ignore_errors=True)
        if self._extra_config:
            self.restart_containerd()
        self.registry.reset()
        self._push_images()
