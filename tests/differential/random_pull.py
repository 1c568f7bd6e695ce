"""A random image, with its registry, mirror, secrets and pull policy."""

import json

from tests.lab import busybox
from tests.lab.kubelet import KubeletCluster
from tests.lab.registry import Registry
from tests.lab.web import NOT_LOOPBACK, ReverseProxy
from tests.support import objects
from tests.support.objects import Object
from tests.support.random_generator import RandomGenerator

_SECRET_KINDS = (
    *("valid", "valid", "valid", "url_key", "path_key", "dockercfg", "auth_only"),
    *("expired", "expired", "other_host", "other_path", "no_credential", "missing"),
)
_MIRROR_KINDS = (None, None, None, "full", "full", "empty", "down", "pull_only", "untrusted")
_ELF_MACHINE_OFFSET = 18


def _build_foreign_layer() -> bytes:
    """Return a layer whose busybox declares no known machine type, so that no kernel executes it."""
    layer = busybox.build_layer()
    offset = layer.index(b"\x7fELF") + _ELF_MACHINE_OFFSET
    return layer[:offset] + b"\xfe\xff" + layer[offset + 2 :]


class RandomPull:
    """`origin` is a proxy for `origin_registry`. Its own port gives the case its own hosts.toml and node login."""

    def __init__(self, seed: int, origin: ReverseProxy, origin_registry: Registry, architecture: str) -> None:
        generator = self._generator = RandomGenerator(f"pull{seed}")
        self.name = f"case{seed}"
        self._origin, self._origin_registry = origin, origin_registry
        self.host = f"{NOT_LOOPBACK}:{origin.server_port}"
        self._repository = f"{generator.choose_one('public', 'team', 'team')}/{self.name}"
        self._tag = generator.choose_one("1", "1", "1", "latest")
        native, compatible = f"linux/{architecture}", {"amd64": "linux/386", "arm64": "linux/arm/v7"}[architecture]
        self._runnable_platforms = {native, compatible}
        self._platform = generator.choice(
            [*[native, [native, "linux/s390x"]] * 4, [compatible], ["linux/s390x"], "linux/s390x", ["linux/amd64/v3"]]
        )
        self._policy = generator.choose_one(None, None, None, "IfNotPresent", "IfNotPresent", "Always", "Never")
        self._secret_kinds = generator.choices(_SECRET_KINDS, k=generator.choose_one(0, 1, 1, 1, 2))
        self._is_inherited = generator.draw_boolean(0.2)
        self._mirror_kind = generator.choice(_MIRROR_KINDS)
        self._origin_state = generator.choose_one(*["full"] * 7, "empty", "down")
        self._node_password = generator.choose_one(None, None, Registry.password, "expired")
        self._is_by_digest = generator.draw_boolean(0.2)
        self.is_cached = generator.draw_boolean(0.2)
        self.has_missing_secret = "missing" in self._secret_kinds

    def describe_features(self) -> Object:
        return {
            "platform": self._platform,
            "policy": self._policy,
            "secrets": self._secret_kinds,
            "mirror": self._mirror_kind,
            "origin": self._origin_state,
            "node_password": self._node_password,
            "cached": self.is_cached,
        }

    def _push_image(self, registry: Registry, platform: str | list[str]) -> None:
        is_runnable = self._runnable_platforms & ({platform} if isinstance(platform, str) else set(platform))
        layer = busybox.build_layer() if is_runnable else _build_foreign_layer()
        registry.push(self._repository, self._tag, platform, layer=layer)

    def prepare_node(self, cluster: KubeletCluster, mirror: Registry, closed_port: int) -> str:
        """Publish the image and write its hosts.toml. Return the node's logins for containerd's config.toml."""
        # The lab's own registry is the source of the digest and of a cached copy.
        platform = min(self._runnable_platforms & {"linux/amd64", "linux/arm64"}) if self.is_cached else self._platform
        self._push_image(cluster.registry, platform)
        suffix = f"@{cluster.registry.digest(self._repository, self._tag)}" if self._is_by_digest else f":{self._tag}"
        self.image = f"{self.host}/{self._repository}{suffix}"
        if self.is_cached:
            source = f"{cluster.registry.host}/{self._repository}:{self._tag}"
            cluster.run_ctr("images", "pull", "--plain-http", source)
            cluster.run_ctr("images", "tag", source, self.image)
        if self._origin_state == "full":
            self._push_image(self._origin_registry, platform)
        elif self._origin_state == "down":
            self._origin.stop()
        hosts_file = f'server = "http://{self.host}"\n'
        if self._mirror_kind:
            if self._mirror_kind != "empty":
                self._push_image(mirror, platform)
            port = closed_port if self._mirror_kind == "down" else mirror.host.rpartition(":")[2]
            capabilities = ["pull"] if self._mirror_kind == "pull_only" else ["pull", "resolve"]
            hosts_file += f'[host."https://{NOT_LOOPBACK}:{port}"]\ncapabilities = {json.dumps(capabilities)}\n'
            hosts_file += "" if self._mirror_kind == "untrusted" else f'ca = "{mirror.ca_file}"\n'
        elif self._generator.draw_boolean(0.8):  # Some versions of containerd ignore a file without this table.
            hosts_file += "[host]\n"
        cluster.write_hosts_file(self.host, hosts_file)
        return format_node_login(self.host, self._node_password) if self._node_password else ""

    def _build_secret(self, name: str, kind: str) -> Object:
        key = {
            "url_key": f"https://{self.host}/v2/",
            "path_key": f"{self.host}/{self._repository[:3]}",
            "other_host": "registry.invalid",
            "other_path": f"{self.host}/other",
        }.get(kind, self.host)
        entry = {
            "expired": {"username": Registry.username, "password": "expired"},
            "auth_only": {"auth": objects.encode_base64(f"{Registry.username}:{Registry.password}")},
            "no_credential": {},
        }.get(kind, {"username": Registry.username, "password": Registry.password})
        field, content = (
            ("dockercfg", {key: entry}) if kind == "dockercfg" else ("dockerconfigjson", {"auths": {key: entry}})
        )
        data = {f".{field}": json.dumps(content)}
        return objects.build_secret(name, data, namespace=self.name, type=f"kubernetes.io/{field}")

    def _list_secret_names(self) -> list[str]:
        return [f"secret{index}" for index in range(len(self._secret_kinds))]

    def build_objects(self) -> list[Object]:
        names = self._list_secret_names()
        secrets = [
            self._build_secret(name, kind)
            for name, kind in zip(names, self._secret_kinds, strict=True)
            if kind != "missing"
        ]
        account = objects.build_service_account(
            "runner", namespace=self.name, pull_secrets=names if self._is_inherited else None
        )
        return [account, *secrets]

    def build_pod(self) -> Object:
        container = objects.build_container(image=self.image, command=["true"], imagePullPolicy=self._policy)
        return objects.build_pod(
            self.name,
            namespace=self.name,
            containers=[container],
            restartPolicy="Never",
            serviceAccountName="runner",
            automountServiceAccountToken=False,
            hostNetwork=True,
            pull_secrets=None if self._is_inherited else self._list_secret_names(),
        )


def format_node_login(host: str, password: str) -> str:
    table = f'plugins."io.containerd.grpc.v1.cri".registry.configs."{host}".auth'
    return f'[{table}]\nusername = "{Registry.username}"\npassword = "{password}"\n'
