---
ancestor: null
releases:
  0.1.0:
    release_date: '2027-01-07'
  0.2.0:
    changes:
      breaking_changes:
        - A Karpenter pool that is static, not Ready, being deleted or at its node
          limit no longer scales up. Repair the pool, or add a node.
        - A ``credentialPluginPolicy`` in the user's kuberc is enforced. Allow the
          kubeconfig's plugin there.
        - A check that does not apply shows ``-`` in the tables, or has no column.
          A program should read ``report.json``.
        - A current client with no GPU setting requests one optional GPU, so a site
          without one warns. Set ``client_values.env.GPU_LIMITS=""`` at such sites.
        - A finding that depends on a kind that a dump lacks is ``unknown``, except
          for quotas and LimitRanges. Take new dumps with the command in ``docs/first-run.md``.
        - A host on which a task fails between the survey and the gate is blocked.
          Give that task ``ignore_errors`` if its failure must not count.
        - A module that names no cluster, among several local sites, gives ``unnamed_cluster``.
          Set its ``kubeconfig`` or ``context``.
        - A name in ``preflight_hosts`` that matches no host fails the run. Correct
          or remove it.
        - A rollout reads Helm's storage through the API. ``HELM_DRIVER=sql`` is no
          longer supported, so move such releases to the ``secret`` or ``configmap``
          driver.
        - A rollout refuses to replace a release with a chart of another name (``chart_name_differs``).
          Set ``client_allow_chart_change=true`` where that is intended.
        - A rollout runs the Troubleshoot Preflight specs that its chart ships. Run
          ``rollout --check``, then grant the reads that their analyzers need, or
          waive an analyzer by its name.
        - A rollout writes no value into a chart other than tracebloc's, and evaluates
          no job for it. To keep the ``env.RESOURCE_*`` values for a renamed fork
          of that chart, set ``preflight_profile=tracebloc``.
        - A rollout's credentials must be able to create pods and list ResourceQuotas
          in the chart's namespaces, for the dry run. Otherwise the site is unverified,
          with ``dry_run_incomplete``. Grant the rights in ``docs/release-check.md``.
        - A shut gate fails the sites that closed it, in a task after the decision,
          and no longer the first host. A ``rescue`` around the gate must run on those
          sites.
        - A toleration with the operator ``Gt`` or ``Lt`` gives ``admission_refused``.
          Remove it, or waive that reason where the feature gate is on.
        - An unchanged site takes no place in a wave, and a percentage in ``preflight_waves``
          is of the sites that need a deployment. Such a site has no ``client_deployment``
          variable after the playbook, so read the report.
        - An upgrade of the tracebloc client is deferred while a training pod runs,
          and for 10 minutes after. Run the rollout again with ``--limit @retry.txt``,
          or set ``preflight_busy_selector=""``.
        - Clients from chart 1.9.218 get the installer's sizes, in Mi and with a memory
          limit only. Where a LimitRange or a quota needs a CPU limit, set one in
          ``client_values.env.RESOURCE_LIMITS``.
        - Every ready site has a ``deployment`` in a rollout's report. A program that
          took its absence for "not deployed" must match the status ``not_started``.
        - From 50 sites, the playbooks run no task for each local site, so Ansible's
          recap and AWX's host list omit most of those without a failure or a deployment.
          Read ``report.json``, or use the ``preflight`` role in your own play.
        - Local sites are read 64 at a time, whatever ``forks`` is. Set ``preflight_concurrency``
          where that load is too high.
        - On a k3s or RKE2 node with a ``registries.yaml``, the check needs ``ansible_become=true``
          to read the mirrors. Otherwise it gives ``node_config_unreadable``.
        - TCP and TLS with an API server must complete in 10 s. Raise ``preflight_connect_timeout``
          for a slower link.
        - The ``release`` reasons ``pyyaml_missing`` and ``collection_missing`` are
          gone. Remove them from programs that match on reasons. kubernetes.core and
          PyYAML may be uninstalled.
        - The gate refuses the ``free`` and ``host_pinned`` strategies, under which
          it counted too early. Use ``linear`` in its play.
        - The pull check also covers the tracebloc client's training images. It fails
          where a registry's policy forbids the pull, where an image with the policy
          ``Never`` is not on the nodes, and where an image lacks the platform of
          the nodes that its pod needs. Correct the image, or waive the reason.
        - Two hosts that name one release of one cluster are both blocked (``duplicate_target``).
          Remove one, or use ``--limit``.
        - Where DRA serves the GPUs, the credentials must list ``deviceclasses`` and
          ``resourceclaims``. Where cluster-autoscaler runs outside ``kube-system``,
          they must get its status there. Apply ``examples/rbac.yaml`` again.
        - Where a pod takes its pull secrets from its service account, a denied or
          unrecorded list of ``serviceaccounts`` leaves the site unverified. Grant
          that read, as ``examples/rbac.yaml`` does, or add the kind to the dump.
        - With ``preflight_fail_on=warn``, the new warnings block a site too. Run
          ``check`` before the next rollout.
        - '``registry_unreachable``, ``registry_no_answer``, ``rate_limited``, ``registry_tls``,
          ``anonymous_refused`` and ``registry_not_asked`` are ``unknown``, and leave
          the site unverified, unless the cluster shows that the pull works. Give
          the site access, run the check on a node, waive the reason, or set ``preflight_verify_registry=false``,
          which a dump needs.'
        - cluster_health - dead cluster DNS, a webhook without a backend and a terminating
          namespace block a site. Repair the site, or waive ``dns_down``, ``webhook_down``
          or ``namespace_terminating``. Apply the new ``examples/rbac.yaml``, or the
          check is ``unknown``, which does not change the verdict.
        - host - under the tracebloc profile, less than 10Gi of free disk, a database
          on a network filesystem, and a driver older than 580 for a required GPU
          block a site. Under any profile, so do missing images that exceed the free
          disk. Set ``preflight_min_free_disk`` or ``preflight_min_gpu_driver``, or
          waive the reason.
        - node_fit - ``placement_undecided`` is ``unknown``. Add capacity, or waive
          it.
        - node_fit - ``surge_over_quota`` and ``surge_waits_for_gpu`` fail in a rollout
          that waits. Use the strategy ``Recreate`` or ``maxUnavailable``, or waive
          the reason.
        - node_fit - a denied or unrecorded read that could change the finding is
          ``unknown``, and leaves the site unverified. Grant the read that the finding
          names, or waive ``forbidden`` or ``not_recorded``. For the autoscalers'
          reads, ``preflight_node_pools`` also suffices.
        - node_fit - a near miss of the installed client's namespace or release is
          ``unknown`` (``client_not_found``), and a client with another name warns.
          Correct the variable, or waive the reason to install a second client.
        - node_fit - a pod that is still terminating 5 minutes after its grace period
          counts as standing, so ``busy`` can become ``too_small``. Remove the pod.
        - node_fit, gpu_exposure - a claim that its provisioner refuses (``claim_unusable``),
          a RuntimeClass without a handler (``runtime_handler_missing``) and several
          required GPUs under MPS (``shared_by_mps``) block a site. Follow the finding's
          remedy, or waive the reason.
      bugfixes:
        - A chart that defines its own kinds is rendered with ``lookup`` and the cluster's
          ``.Capabilities``.
        - A null in ``client_values`` left an empty value where the chart has no default
          for that key.
        - A race between TLS handshakes left a healthy site unverified, about once
          in 3,500 reads.
        - A release was ``unchanged`` although an object was deleted or edited, or
          the chart had changed at the same version.
        - A site that the gate tolerated changed the exit status if it rebooted or
          had an undefined connection variable.
        - A size that an operator had chosen for a current client was overwritten.
        - A value that Ansible split at a space in ``-e`` was used without its second
          part.
        - An exception in one check discarded the site's other findings.
        - As in kubectl, ``tokenFile`` now wins over ``token``, ``as-uid`` and ``as-user-extra``
          are sent, and a credential plugin gets a CA that is a file.
        - Helm values such as ``00918273``, ``1234e56`` and ``y`` were rewritten as
          numbers and booleans. Set any that a 0.1.0 rollout changed again.
        - Host ports of sidecars count from Kubernetes 1.33.6, and Karpenter's ``Gte``
          and ``Lte`` are read as such.
        - The exit status was 0 after a task failed in a wave, and with ``--start-at-task``.
        - The reports showed a failed deployment as ready, and the envelope as the
          job's size.
        - Under Helm 4, an upgrade and its rollback failed after a manual edit.
        - node_fit, gpu_exposure - the remedy for a node condition's taint is to repair
          the condition, and that for an unadvertised GPU is the device plugin. A
          ``-tegra`` kernel shows a GPU.
      major_changes:
        - A rollout, ``--check`` included, dry-runs each write that Helm would make
          and one pod of each workload and of the job, reviews the deployer's rights,
          and adds up quota use. The ``release`` check has the new reasons ``object_rejected``,
          ``deployer_forbidden``, ``ownership_conflict``, ``kube_version_unsupported``,
          ``claim_never_bound``, ``object_left_behind`` and ``dry_run_incomplete``.
        - Client profiles (``preflight_profile``, ``preflight_reserve``) support both
          generations of the tracebloc client, and any other chart.
        - Each report starts with the changes since the baseline. ``retry.txt``, ``report.prom``
          and ``baseline.json`` are new.
        - Helm is run directly, on a chart whose content is pinned for the run. It
          finishes or rolls back if SSH drops.
        - The ``rules`` check evaluates ``preflight_rules`` over the fact ``preflight.site``,
          and ``preflight_specs``.
        - Waves take inventory groups, and a rollout has ``preflight_defer``, ``preflight_soak``,
          ``client_test``, ``preflight_max_failures`` and ``--diff``.
      minor_changes:
        - A site with only kubectl starts it once, not for each request.
        - The ``*_info`` modules have argument specs, and run with ``async``.
        - The checks follow Kubernetes up to 1.38, and count the GPUs that a DeviceClass
          serves as an extended resource.
        - The roles send a site one small module, without Ansible's libraries. The
          internal module ``site_reader`` is removed.
        - The sockets of rootless Docker and Podman are found, and a local engine
          needs no ``docker`` program or package.
        - Where the inventory host is a node, the pull check uses containerd's mirrors,
          logins and CAs.
        - '``preflight_kubeconfig`` may be base64 text.'
        - '``preflight_min_ready_by_group`` sets thresholds by inventory group, and
          the reports count and filter by group.'
        - '``preflight_snapshot_file`` reads ``kubectl cluster-info dump``, Troubleshoot
          support bundles, directories, archives and pipes. Manifests may come through
          a pipe, and may hold Helm''s ``Pulled:`` and ``Digest:`` lines.'
        - '``preflight_waves`` may be set in the inventory.'
        - cluster_health - a new check of cluster DNS, admission webhooks, the client's
          namespace, pods and claims, node pressure and leases, APIServices, clocks
          and certificates. See ``docs/cluster-health.md``.
        - egress - a new check that the site reaches each URL in ``preflight_endpoints``.
          See ``docs/egress.md``.
        - gpu_exposure - warns if the device plugin names a RuntimeClass and the job
          does not (``runtime_class_unused``).
        - host - a new check of free disk, inodes, the data directory's filesystem,
          the NVIDIA driver and the clock, with ``preflight_min_free_disk`` and ``preflight_min_gpu_driver``.
          See ``docs/host.md``.
        - machine_capacity - measures native k3s, WSL and other VMs without Docker,
          if the inventory host is a node.
        - node_fit - model Pod Security levels, and quotas on storage and object counts.
        - node_fit - warns of a provisioner without a pod (``provisioner_missing``),
          and of a LoadBalancer port that is held under ServiceLB (``load_balancer_port_taken``).
      release_summary: A rollout now works with today's tracebloc client and with
        any other chart, predicts whether Helm will succeed, and survives interruption.
        Four checks are new. Snapshots and reports of 0.1.0 open unchanged.
      security_fixes:
        - A login in a chart's URL reached the reports and Helm's arguments, and Secret
          data that Helm quoted reached the output. Renew any such credential that
          a 0.1.0 report or log may hold.
        - An interrupted rollout left the values and the kubeconfig in temporary files.
    fragments:
      - 0.2.0.yml
      - dumps-and-kubernetes-versions.yml
      - fleet.yml
      - pull-check.yml
      - release-dry-run.yml
      - rollout.yml
      - rules.yml
      - site-checks.yml
    modules:
      - description: Check that the cluster's services, its nodes and the client work
        name: cluster_health_info
        namespace: ''
      - description: Check that the site reaches a list of URLs
        name: egress_info
        namespace: ''
      - description: Check the disks, GPU driver and clock of the nodes' machines
        name: host_info
        namespace: ''
      - description: Survey the local sites of a shard in one task (internal)
        name: local_survey
        namespace: ''
      - description: Run a read or a step of a rollout at a site (internal)
        name: site_operator
        namespace: ''
    plugins:
      lookup:
        - description: The progress of this run's gate and waves (internal)
          name: run_state
          namespace: null
    release_date: '2027-01-08'
