"""A real Kubernetes control plane on loopback. It has no kubelet: nodes are plain objects, and pods never run."""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import urllib3

from tests.lab import install
from tests.lab.api import Api, ApiError
from tests.lab.etcd import Etcd
from tests.lab.pki import Authority
from tests.lab.ports import is_listening
from tests.lab.process import Process, Service, wait_until
from tests.support import objects
from tests.support.objects import Object, encode_base64

# Each user has a token, and no permissions until `grant_rules` adds them.
USERS = ("alice", "bob", "carol", "dave")
# The node and volume controllers are excluded, since they require a kubelet.
WORKLOAD_CONTROLLERS = (
    *("deployment", "replicaset", "statefulset", "daemonset", "job"),
    *("garbagecollector", "serviceaccount"),
)
_RBAC = "rbac.authorization.k8s.io"
_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "None", "users": ["lab", "system:apiserver"]}, {"level": "Metadata"}],
}


class Cluster(Service, Api):
    """Methods run as the user `lab`, which the audit log excludes. `admin` is for the code under test."""

    # Trades memory for CPU time, which limits the test suite.
    _SERVER_ENVIRONMENT: ClassVar[dict[str, str]] = {"GOGC": "400"}

    def __init__(
        self, directory: Path, version: str = "1.34", *, scheduler: bool = False, controllers: Sequence[str] = ()
    ) -> None:
        Service.__init__(self, directory)
        self.version = version
        self.authority = Authority()
        self.tokens = {user: secrets.token_hex(16) for user in ("lab", "admin", *USERS)}
        self.ca_file = self._write_file("ca.crt", self.authority.certificate)
        self._port = self._reserve_port()
        self.url = f"https://127.0.0.1:{self._port}"
        self._audit_log = directory / "audit.log"
        self._with_scheduler = scheduler
        self._controllers = controllers
        Api.__init__(self, self.url, self.ca_file, self.tokens["lab"])

    def _get_program(self, name: str) -> Path:
        return install.get_conda_program(f"kubernetes-{self.version}", name)

    def _start(self) -> None:
        self._cleanup.callback(self.close)
        self._etcd = self._cleanup.enter_context(Etcd(self.directory / "etcd", self._SERVER_ENVIRONMENT))
        self._start_api_server()
        for name in ("default", "kube-system", "kube-public", "kube-node-lease"):
            self.apply(objects.build_service_account(namespace=name))
        wait_until(
            lambda: self.exists("/api/v1/namespaces/default/services/kubernetes"), "the API server's own Service"
        )
        self._etcd.save_state()
        self._audit_start = self._audit_log.stat().st_size
        if self._with_scheduler:
            self.start_scheduler()
        if self._controllers:
            self._start_component("kube-controller-manager", f"--controllers={','.join(self._controllers)}")

    def _start_api_server(self) -> None:
        server_identity = self.authority.issue("kube-apiserver")
        key = self._write_file("server.key", server_identity.key)
        tokens = "".join(
            f"{token},{user},{user},{'lab-users' if user in USERS else 'system:masters'}\n"
            for user, token in self.tokens.items()
        )
        command = [
            self._get_program("kube-apiserver"),
            f"--etcd-servers={self._etcd.url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self._port}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--tls-cert-file={self._write_file('server.crt', server_identity.certificate)}",
            f"--tls-private-key-file={key}",
            f"--client-ca-file={self.ca_file}",
            f"--token-auth-file={self._write_file('tokens.csv', tokens)}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://lab.invalid",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            # It would taint every new node as not ready, and no controller here removes the taint.
            "--disable-admission-plugins=TaintNodesByCondition",
            "--allow-privileged",
            f"--audit-policy-file={self._write_file('audit-policy.json', json.dumps(_AUDIT_POLICY))}",
            f"--audit-log-path={self._audit_log}",
            *self._get_extra_api_server_flags(),
        ]
        self._start_process("kube-apiserver", command, self._is_ready, env=self._SERVER_ENVIRONMENT)

    def _get_extra_api_server_flags(self) -> list[str]:
        return []

    def _is_ready(self) -> bool:
        try:
            return is_listening(self._port) and self.request("GET", "/readyz") == "ok"
        except ApiError, urllib3.exceptions.HTTPError:
            return False

    def _start_component(self, name: str, *arguments: str) -> Process:
        command = [
            self._get_program(name),
            f"--kubeconfig={self.write_kubeconfig(user='lab')}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=2000",
            "--kube-api-burst=2000",
            *arguments,
        ]
        return self._start_process(name, command, lambda: True, env=self._SERVER_ENVIRONMENT)

    def start_scheduler(self, *arguments: str) -> Process:
        """Start kube-scheduler. It runs until the cluster or the returned process is stopped."""
        return self._start_component("kube-scheduler", *arguments)

    def kubeconfig(
        self, user: str = "admin", *, namespace: str | None = None, context: str = "lab", certificate: bool = False
    ) -> Object:
        """Return a kubeconfig with the user's token, or with a client certificate."""
        if certificate:
            identity = self.authority.issue(user, "system:masters" if user == "admin" else "lab-users")
            credentials = {
                "client-certificate-data": encode_base64(identity.certificate),
                "client-key-data": encode_base64(identity.key),
            }
        else:
            credentials = {"token": self.tokens[user]}
        server = {"server": self.url, "certificate-authority-data": encode_base64(self.authority.certificate)}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": context,
            "clusters": [{"name": context, "cluster": server}],
            "users": [{"name": user, "user": credentials}],
            "contexts": [
                {"name": context, "context": objects.drop_none_values(cluster=context, user=user, namespace=namespace)}
            ],
        }

    def write_kubeconfig(self, user: str = "admin", **options: Any) -> Path:
        return self._write_file(f"kubeconfig-{secrets.token_hex(4)}", json.dumps(self.kubeconfig(user, **options)))

    def grant_rules(self, user: str, *rules: Object, namespace: str | None = None) -> None:
        """Bind RBAC `rules` to `user`, and wait until the authorizer applies them."""
        name = f"{user}-{secrets.token_hex(4)}"
        kind = "Role" if namespace else "ClusterRole"
        # A permission unique to this role shows when the authorizer has loaded the role and its binding.
        marker = {"apiGroups": ["lab.invalid"], "resources": [name], "verbs": ["get"]}
        binding = {
            "roleRef": {"apiGroup": _RBAC, "kind": kind, "name": name},
            "subjects": [{"apiGroup": _RBAC, "kind": "User", "name": user}],
        }
        self.apply(
            objects.build_resource(f"{_RBAC}/v1", kind, name, namespace, rules=[*rules, marker]),
            objects.build_resource(f"{_RBAC}/v1", f"{kind}Binding", name, namespace, **binding),
        )
        attributes = objects.drop_none_values(group="lab.invalid", resource=name, verb="get", namespace=namespace)
        review = {"spec": {"user": user, "resourceAttributes": attributes}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        wait_until(lambda: self.request("POST", path, review)["status"]["allowed"], f"the rights of {user}")

    def read_audit_events(self) -> list[Object]:
        """Return the events since the last reset: `verb`, `requestURI`, `objectRef`, `user`, `responseStatus`."""
        with self._audit_log.open("rb") as log:
            log.seek(self._audit_start)
            return [json.loads(line) for line in log if line.endswith(b"\n")]

    def reset(self) -> None:
        """Restore the initial state of all objects."""
        self._etcd.restore_state()
        self._audit_start = self._audit_log.stat().st_size
