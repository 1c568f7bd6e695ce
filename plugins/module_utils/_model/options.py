"""A site's validated options: the `preflight_*` variables, and the modules' arguments. They serialize to JSON."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._common.schema import Json
from .._kubernetes.quantity import Amounts
from .option_spec import declare_option
from .records import AnalyzerRecord, Manifests, RuleRecord


@dataclass(frozen=True)
class Options:
    kubeconfig: str | Json | None = declare_option(
        "kubeconfig",
        "connection",
        "A path at the site, several joined by `:`, or the kubeconfig itself: a dictionary, YAML, JSON or base64.",
        default_text="As kubectl, then the files of k3s and RKE2",
        no_log=True,
    )
    context: str | None = declare_option(
        "line", "connection", "The kubeconfig's context.", default_text="Its current context"
    )
    namespace: str | None = declare_option(
        "name", "connection", "The client's namespace.", default_text="Where the client is found, else the context's"
    )
    release: str | None = declare_option(
        "name", "connection", "The client's Helm release.", default_text="The one that is found"
    )
    timeout: float = declare_option(
        "positive_seconds",
        "connection",
        "Seconds for reading one site, credential plugins included. Each query of a rollout has the same limit.",
        default=60,
    )
    connect_timeout: float = declare_option(
        "positive_seconds", "connection", "Seconds for TCP and TLS with the API server.", default=10
    )
    snapshot_dir: str | None = declare_option(
        "path", "connection", "A directory on the controller in which to save each site's snapshot."
    )
    snapshot_file: str | None = declare_option(
        "path", "connection", "A saved snapshot or dump on the controller, to evaluate instead of the site."
    )
    docker_host: str | None = declare_option(
        "line", "engine", "The Docker engine that runs the nodes.", default_text="As the `docker` program"
    )

    profile: str = declare_option(
        "choice",
        "workload",
        "The client profile. `auto` is `generic` in a rollout of any chart but tracebloc's, otherwise `tracebloc`.",
        default="auto",
        choices=("auto", "tracebloc", "generic"),
    )
    requests: Amounts | None = declare_option(
        "size",
        "workload",
        "The job's size, as `cpu=2,memory=8Gi` or a dictionary.",
        default_text="The client's size, else the envelope",
    )
    gpu_requests: Amounts | None = declare_option(
        "size",
        "workload",
        "The job's GPUs, as `nvidia.com/gpu=1` or a dictionary. An empty string means none.",
        default_text="The client's setting",
        allows_empty=True,
    )
    pod: Json | None = declare_option(
        "pod", "workload", "A Pod manifest or bare spec to use as the job. Its GPUs are required.", no_log=True
    )
    manifests: Manifests | None = declare_option(
        "manifests",
        "workload",
        "Rendered workloads that must all fit, such as the output of `helm template`.",
        no_log=True,
    )
    gpu_fallback: bool | None = declare_option(
        "boolean",
        "scheduling",
        "Whether the job can run on CPU.",
        default_text="True, unless the client's `SINGLE_NODE` is `false`",
    )
    node_pools: list[Json] = declare_option(
        "node_pools", "scheduling", "Pools that can scale up: `[{name, allocatable, labels, taints}]`.", default=[]
    )
    anchor: str = declare_option(
        "choice",
        "sizing",
        "Size the envelope for the `largest` usable node, or for `every` one.",
        default="largest",
        choices=("largest", "every"),
    )
    reserve: Amounts | None = declare_option(
        "size",
        "sizing",
        "The fixed reserve that the envelope leaves on a node, as `cpu=650m,memory=2400Mi`.",
        default_text="The profile's",
    )

    images: list[str] = declare_option(
        "images", "images", "Images to check, beside those of the client, the pod and the manifests.", default=[]
    )
    pull_secrets: list[str] = declare_option(
        "names", "images", "Pull secrets to check, beside those of the client, the pod and the manifests.", default=[]
    )
    verify_registry: bool = declare_option(
        "boolean",
        "images",
        "Query each image's registry, with the matching credentials or else anonymously.",
        default=True,
    )
    registry_ca: str | None = declare_option(
        "text", "images", "A private CA for registries, as PEM text or a path at the site."
    )

    rules: list[RuleRecord] = declare_option(
        "rules",
        "verdict",
        "Jinja conditions that a site must meet: `[{name, that, message, remedy, status}]`.",
        default=[],
    )
    specs: list[AnalyzerRecord] = declare_option(
        "preflight_specs",
        "verdict",
        "Troubleshoot `Preflight` documents whose analyzers to run: objects, YAML text, or paths on the controller.",
        default=[],
        no_log=True,
    )
    min_free_disk: int | None = declare_option(
        "bytes",
        "host",
        "The free disk that a node needs, such as `50Gi`. `0` turns the limit off.",
        default_text="tracebloc: 10Gi, with a warning under 20Gi",
    )
    min_gpu_driver: str | None = declare_option(
        "version",
        "host",
        "The oldest NVIDIA driver that the job can use. `0` turns the limit off.",
        default_text="tracebloc: 580",
    )
    endpoints: list[str] = declare_option(
        "urls", "egress", "URLs that the site must reach. A login or query is dropped.", default=[], no_log=True
    )

    required: list[str] = declare_option(
        "check_names",
        "verdict",
        "Checks whose `unknown` leaves the site unverified.",
        default=["node_fit", "pull_secret"],
    )
    fail_on: str = declare_option(
        "choice",
        "verdict",
        "The status that blocks a site: `fail` or `warn`.",
        default="fail",
        choices=("fail", "warn"),
    )
    waivers: list[Json] = declare_option(
        "waivers", "verdict", "Findings that do not block: `[{check, reason, why, until}]`.", default=[]
    )

    max_age: float = declare_option(
        "seconds", "deployment", "Seconds after which a rollout checks a site again before its turn.", default=600
    )
    busy_selector: str | None = declare_option(
        "label_selector",
        "deployment",
        "Pods in the client's namespace that defer an upgrade while they run, and for 10 minutes after. "
        "An empty string turns it off.",
        default_text="tracebloc: `tracebloc.io/workload=training`",
        allows_empty=True,
    )
    defer: bool = declare_option(
        "boolean", "deployment", "Defer the site's deployment. A template gives a maintenance window.", default=False
    )
    soak: float = declare_option(
        "seconds",
        "deployment",
        "Seconds for which a wave's releases must stay healthy before the next wave.",
        default=0,
    )

    # Users do not set the remaining fields.
    limits: Amounts | None = None
    # True in a rollout, which evaluates the size that it is about to write.
    rollout: bool = False
    # True in a rollout that waits for the release, where a stalled update is a failed deployment.
    waits_for_release: bool = False
    # In a rollout: the chart's name, the running revision's values, and `client_values`.
    chart_name: str | None = None
    stored_values: Json = field(default_factory=dict, repr=False)
    client_values: Json = field(default_factory=dict, repr=False)
