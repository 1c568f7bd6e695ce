---
breaking_changes:
  - >-
    A rollout writes no value into a chart other than tracebloc's, and evaluates no job for it. To keep the
    ``env.RESOURCE_*`` values for a renamed fork of that chart, set ``preflight_profile=tracebloc``.
  - >-
    A rollout refuses to replace a release with a chart of another name (``chart_name_differs``). Set
    ``client_allow_chart_change=true`` where that is intended.
  - >-
    Two hosts that name one release of one cluster are both blocked (``duplicate_target``). Remove one, or use
    ``--limit``.
  - >-
    An upgrade of the tracebloc client is deferred while a training pod runs, and for 10 minutes after. Run the rollout
    again with ``--limit @retry.txt``, or set ``preflight_busy_selector=""``.
  - >-
    Every ready site has a ``deployment`` in a rollout's report. A program that took its absence for "not deployed"
    must match the status ``not_started``.
  - >-
    An unchanged site takes no place in a wave, and a percentage in ``preflight_waves`` is of the sites that need a
    deployment. Such a site has no ``client_deployment`` variable after the playbook, so read the report.
  - >-
    A rollout reads Helm's storage through the API. ``HELM_DRIVER=sql`` is no longer supported, so move such releases to
    the ``secret`` or ``configmap`` driver.
  - >-
    The ``release`` reasons ``pyyaml_missing`` and ``collection_missing`` are gone. Remove them from programs that match
    on reasons. kubernetes.core and PyYAML may be uninstalled.
  - >-
    Clients from chart 1.9.218 get the installer's sizes, in Mi and with a memory limit only. Where a LimitRange or a
    quota needs a CPU limit, set one in ``client_values.env.RESOURCE_LIMITS``.
  - >-
    A current client with no GPU setting requests one optional GPU, so a site without one warns. Set
    ``client_values.env.GPU_LIMITS=""`` at such sites.
security_fixes:
  - >-
    A login in a chart's URL reached the reports and Helm's arguments, and Secret data that Helm quoted reached the
    output. Renew any such credential that a 0.1.0 report or log may hold.
  - An interrupted rollout left the values and the kubeconfig in temporary files.
major_changes:
  - Client profiles (``preflight_profile``, ``preflight_reserve``) support both generations of the tracebloc client, and any other chart.
  - Helm is run directly, on a chart whose content is pinned for the run. It finishes or rolls back if SSH drops.
  - >-
    Waves take inventory groups, and a rollout has ``preflight_defer``, ``preflight_soak``, ``client_test``,
    ``preflight_max_failures`` and ``--diff``.
bugfixes:
  - Helm values such as ``00918273``, ``1234e56`` and ``y`` were rewritten as numbers and booleans. Set any that a 0.1.0 rollout changed again.
  - A size that an operator had chosen for a current client was overwritten.
  - A release was ``unchanged`` although an object was deleted or edited, or the chart had changed at the same version.
  - Under Helm 4, an upgrade and its rollback failed after a manual edit.
  - A null in ``client_values`` left an empty value where the chart has no default for that key.
  - The exit status was 0 after a task failed in a wave, and with ``--start-at-task``.
  - The reports showed a failed deployment as ready, and the envelope as the job's size.
