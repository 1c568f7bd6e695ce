---
minor_changes:
  - cluster_health - a new check of cluster DNS, admission webhooks, the client's namespace, pods and claims, node
    pressure and leases, APIServices, clocks and certificates. See ``docs/cluster-health.md``.
  - host - a new check of free disk, inodes, the data directory's filesystem, the NVIDIA driver and the clock, with
    ``preflight_min_free_disk`` and ``preflight_min_gpu_driver``. See ``docs/host.md``.
  - egress - a new check that the site reaches each URL in ``preflight_endpoints``. See ``docs/egress.md``.
  - machine_capacity - measures native k3s, WSL and other VMs without Docker, if the inventory host is a node.
  - node_fit - warns of a provisioner without a pod (``provisioner_missing``), and of a LoadBalancer port that is held
    under ServiceLB (``load_balancer_port_taken``).
  - gpu_exposure - warns if the device plugin names a RuntimeClass and the job does not (``runtime_class_unused``).
breaking_changes:
  - cluster_health - dead cluster DNS, a webhook without a backend and a terminating namespace block a site. Repair the
    site, or waive ``dns_down``, ``webhook_down`` or ``namespace_terminating``. Apply the new ``examples/rbac.yaml``, or
    the check is ``unknown``, which does not change the verdict.
  - host - under the tracebloc profile, less than 10Gi of free disk, a database on a network filesystem, and a driver
    older than 580 for a required GPU block a site. Under any profile, so do missing images that exceed the free disk.
    Set ``preflight_min_free_disk`` or ``preflight_min_gpu_driver``, or waive the reason.
  - node_fit - a denied or unrecorded read that could change the finding is ``unknown``, and leaves the site unverified.
    Grant the read that the finding names, or waive ``forbidden`` or ``not_recorded``. For the autoscalers' reads,
    ``preflight_node_pools`` also suffices.
  - node_fit - ``placement_undecided`` is ``unknown``. Add capacity, or waive it.
  - node_fit - ``surge_over_quota`` and ``surge_waits_for_gpu`` fail in a rollout that waits. Use the strategy
    ``Recreate`` or ``maxUnavailable``, or waive the reason.
  - node_fit - a pod that is still terminating 5 minutes after its grace period counts as standing, so ``busy`` can
    become ``too_small``. Remove the pod.
  - node_fit - a near miss of the installed client's namespace or release is ``unknown`` (``client_not_found``), and a
    client with another name warns. Correct the variable, or waive the reason to install a second client.
  - node_fit, gpu_exposure - a claim that its provisioner refuses (``claim_unusable``), a RuntimeClass without a handler
    (``runtime_handler_missing``) and several required GPUs under MPS (``shared_by_mps``) block a site. Follow the
    finding's remedy, or waive the reason.
  - With ``preflight_fail_on=warn``, the new warnings block a site too. Run ``check`` before the next rollout.
bugfixes:
  - node_fit, gpu_exposure - the remedy for a node condition's taint is to repair the condition, and that for an
    unadvertised GPU is the device plugin. A ``-tegra`` kernel shows a GPU.
