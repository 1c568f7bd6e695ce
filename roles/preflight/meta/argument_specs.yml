---
# `make docs` generates this from the code.
# Every type is raw: the survey validates each value, so that a bad one leaves its site in the report.
argument_specs:
  main:
    short_description: Check a site, publish the fact preflight, then assert that the site is ready
    description: The collection's C(docs/variables.md) has the forms that each variable takes.
    options:
      preflight_kubeconfig:
        type: raw
        description: 'A path at the site, several joined by C(:), or the kubeconfig itself: a dictionary, YAML,
          JSON or base64. Default: As kubectl, then the files of k3s and RKE2.'
      preflight_context:
        type: raw
        description: 'The kubeconfig''s context. Default: Its current context.'
      preflight_namespace:
        type: raw
        description: 'The client''s namespace. Default: Where the client is found, else the context''s.'
      preflight_release:
        type: raw
        description: 'The client''s Helm release. Default: The one that is found.'
      preflight_timeout:
        type: raw
        description: 'Seconds for reading one site, credential plugins included. Each query of a rollout has the
          same limit. Default: C(60).'
      preflight_connect_timeout:
        type: raw
        description: 'Seconds for TCP and TLS with the API server. Default: C(10).'
      preflight_snapshot_dir:
        type: raw
        description: A directory on the controller in which to save each site's snapshot.
      preflight_snapshot_file:
        type: raw
        description: A saved snapshot or dump on the controller, to evaluate instead of the site.
      preflight_docker_host:
        type: raw
        description: 'The Docker engine that runs the nodes. Default: As the C(docker) program.'
      preflight_profile:
        type: raw
        description: 'The client profile. C(auto) is C(generic) in a rollout of any chart but tracebloc''s, otherwise
          C(tracebloc). Default: C(auto).'
      preflight_requests:
        type: raw
        description: 'The job''s size, as C(cpu=2,memory=8Gi) or a dictionary. Default: The client''s size, else
          the envelope.'
      preflight_gpu_requests:
        type: raw
        description: 'The job''s GPUs, as C(nvidia.com/gpu=1) or a dictionary. An empty string means none. Default:
          The client''s setting.'
      preflight_pod:
        type: raw
        description: A Pod manifest or bare spec to use as the job. Its GPUs are required.
      preflight_manifests:
        type: raw
        description: Rendered workloads that must all fit, such as the output of C(helm template).
      preflight_gpu_fallback:
        type: raw
        description: 'Whether the job can run on CPU. Default: True, unless the client''s C(SINGLE_NODE) is C(false).'
      preflight_node_pools:
        type: raw
        description: 'Pools that can scale up: C([{name, allocatable, labels, taints}]).'
      preflight_anchor:
        type: raw
        description: 'Size the envelope for the C(largest) usable node, or for C(every) one. Default: C(largest).'
      preflight_reserve:
        type: raw
        description: 'The fixed reserve that the envelope leaves on a node, as C(cpu=650m,memory=2400Mi). Default:
          The profile''s.'
      preflight_images:
        type: raw
        description: Images to check, beside those of the client, the pod and the manifests.
      preflight_pull_secrets:
        type: raw
        description: Pull secrets to check, beside those of the client, the pod and the manifests.
      preflight_verify_registry:
        type: raw
        description: 'Query each image''s registry, with the matching credentials or else anonymously. Default:
          C(true).'
      preflight_registry_ca:
        type: raw
        description: A private CA for registries, as PEM text or a path at the site.
      preflight_specs:
        type: raw
        description: 'Troubleshoot C(Preflight) documents whose analyzers to run: objects, YAML text, or paths on
          the controller.'
      preflight_min_free_disk:
        type: raw
        description: 'The free disk that a node needs, such as C(50Gi). C(0) turns the limit off. Default: tracebloc:
          10Gi, with a warning under 20Gi.'
      preflight_min_gpu_driver:
        type: raw
        description: 'The oldest NVIDIA driver that the job can use. C(0) turns the limit off. Default: tracebloc:
          580.'
      preflight_endpoints:
        type: raw
        description: URLs that the site must reach. A login or query is dropped.
      preflight_required:
        type: raw
        description: 'Checks whose C(unknown) leaves the site unverified. Default: C(["node_fit", "pull_secret"]).'
      preflight_fail_on:
        type: raw
        description: 'The status that blocks a site: C(fail) or C(warn). Default: C(fail).'
      preflight_waivers:
        type: raw
        description: 'Findings that do not block: C([{check, reason, why, until}]).'
      preflight_max_age:
        type: raw
        description: 'Seconds after which a rollout checks a site again before its turn. Default: C(600).'
      preflight_busy_selector:
        type: raw
        description: 'Pods in the client''s namespace that defer an upgrade while they run, and for 10 minutes after.
          An empty string turns it off. Default: tracebloc: C(tracebloc.io/workload=training).'
      preflight_defer:
        type: raw
        description: 'Defer the site''s deployment. A template gives a maintenance window. Default: C(false).'
      preflight_soak:
        type: raw
        description: 'Seconds for which a wave''s releases must stay healthy before the next wave. Default: C(0).'
  survey:
    short_description: Check a site and publish the fact preflight, without asserting
    description: The collection's C(docs/variables.md) has the forms that each variable takes.
    options:
      preflight_kubeconfig:
        type: raw
        description: 'A path at the site, several joined by C(:), or the kubeconfig itself: a dictionary, YAML,
          JSON or base64. Default: As kubectl, then the files of k3s and RKE2.'
      preflight_context:
        type: raw
        description: 'The kubeconfig''s context. Default: Its current context.'
      preflight_namespace:
        type: raw
        description: 'The client''s namespace. Default: Where the client is found, else the context''s.'
      preflight_release:
        type: raw
        description: 'The client''s Helm release. Default: The one that is found.'
      preflight_timeout:
        type: raw
        description: 'Seconds for reading one site, credential plugins included. Each query of a rollout has the
          same limit. Default: C(60).'
      preflight_connect_timeout:
        type: raw
        description: 'Seconds for TCP and TLS with the API server. Default: C(10).'
      preflight_snapshot_dir:
        type: raw
        description: A directory on the controller in which to save each site's snapshot.
      preflight_snapshot_file:
        type: raw
        description: A saved snapshot or dump on the controller, to evaluate instead of the site.
      preflight_docker_host:
        type: raw
        description: 'The Docker engine that runs the nodes. Default: As the C(docker) program.'
      preflight_profile:
        type: raw
        description: 'The client profile. C(auto) is C(generic) in a rollout of any chart but tracebloc''s, otherwise
          C(tracebloc). Default: C(auto).'
      preflight_requests:
        type: raw
        description: 'The job''s size, as C(cpu=2,memory=8Gi) or a dictionary. Default: The client''s size, else
          the envelope.'
      preflight_gpu_requests:
        type: raw
        description: 'The job''s GPUs, as C(nvidia.com/gpu=1) or a dictionary. An empty string means none. Default:
          The client''s setting.'
      preflight_pod:
        type: raw
        description: A Pod manifest or bare spec to use as the job. Its GPUs are required.
      preflight_manifests:
        type: raw
        description: Rendered workloads that must all fit, such as the output of C(helm template).
      preflight_gpu_fallback:
        type: raw
        description: 'Whether the job can run on CPU. Default: True, unless the client''s C(SINGLE_NODE) is C(false).'
      preflight_node_pools:
        type: raw
        description: 'Pools that can scale up: C([{name, allocatable, labels, taints}]).'
      preflight_anchor:
        type: raw
        description: 'Size the envelope for the C(largest) usable node, or for C(every) one. Default: C(largest).'
      preflight_reserve:
        type: raw
        description: 'The fixed reserve that the envelope leaves on a node, as C(cpu=650m,memory=2400Mi). Default:
          The profile''s.'
      preflight_images:
        type: raw
        description: Images to check, beside those of the client, the pod and the manifests.
      preflight_pull_secrets:
        type: raw
        description: Pull secrets to check, beside those of the client, the pod and the manifests.
      preflight_verify_registry:
        type: raw
        description: 'Query each image''s registry, with the matching credentials or else anonymously. Default:
          C(true).'
      preflight_registry_ca:
        type: raw
        description: A private CA for registries, as PEM text or a path at the site.
      preflight_specs:
        type: raw
        description: 'Troubleshoot C(Preflight) documents whose analyzers to run: objects, YAML text, or paths on
          the controller.'
      preflight_min_free_disk:
        type: raw
        description: 'The free disk that a node needs, such as C(50Gi). C(0) turns the limit off. Default: tracebloc:
          10Gi, with a warning under 20Gi.'
      preflight_min_gpu_driver:
        type: raw
        description: 'The oldest NVIDIA driver that the job can use. C(0) turns the limit off. Default: tracebloc:
          580.'
      preflight_endpoints:
        type: raw
        description: URLs that the site must reach. A login or query is dropped.
      preflight_required:
        type: raw
        description: 'Checks whose C(unknown) leaves the site unverified. Default: C(["node_fit", "pull_secret"]).'
      preflight_fail_on:
        type: raw
        description: 'The status that blocks a site: C(fail) or C(warn). Default: C(fail).'
      preflight_waivers:
        type: raw
        description: 'Findings that do not block: C([{check, reason, why, until}]).'
      preflight_max_age:
        type: raw
        description: 'Seconds after which a rollout checks a site again before its turn. Default: C(600).'
      preflight_busy_selector:
        type: raw
        description: 'Pods in the client''s namespace that defer an upgrade while they run, and for 10 minutes after.
          An empty string turns it off. Default: tracebloc: C(tracebloc.io/workload=training).'
      preflight_defer:
        type: raw
        description: 'Defer the site''s deployment. A template gives a maintenance window. Default: C(false).'
      preflight_soak:
        type: raw
        description: 'Seconds for which a wave''s releases must stay healthy before the next wave. Default: C(0).'
  gate:
    short_description: Decide once for all the play's sites, report, and end the run if the gate is shut
    description: The collection's C(docs/variables.md) has the forms that each variable takes.
    options:
      preflight_min_ready:
        type: raw
        description: 'The percentage of targeted sites, offline ones included, that opens the gate. Default: C(100).'
      preflight_min_ready_by_group:
        type: raw
        description: 'C({GROUP: PERCENT}). Each must hold beside C(preflight_min_ready).'
      preflight_report_dir:
        type: raw
        description: 'A directory on the controller for the reports. Default: No files.'
      preflight_baseline:
        type: raw
        description: 'An earlier C(report.json), or its directory, to compare with. Default: The earlier reports
          in C(preflight_report_dir).'
      preflight_waves:
        type: raw
        description: 'A rollout''s waves: counts, percentages and inventory groups. A size in the last entry repeats.
          Default: C(["1", "10%", "100%"]).'
      preflight_max_failures:
        type: raw
        description: 'Failed deployments that the waves after the first tolerate, as a count or a percentage. Default:
          C(0).'
      preflight_concurrency:
        type: raw
        description: 'Sites that the controller reads at once, whatever C(forks) is. Default: C(64).'
