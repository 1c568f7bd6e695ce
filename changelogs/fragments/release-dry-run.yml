---
major_changes:
  - >-
    A rollout, ``--check`` included, dry-runs each write that Helm would make and one pod of each workload and of the
    job, reviews the deployer's rights, and adds up quota use. The ``release`` check has the new reasons
    ``object_rejected``, ``deployer_forbidden``, ``ownership_conflict``, ``kube_version_unsupported``,
    ``claim_never_bound``, ``object_left_behind`` and ``dry_run_incomplete``.
minor_changes:
  - node_fit - model Pod Security levels, and quotas on storage and object counts.
breaking_changes:
  - >-
    A rollout's credentials must be able to create pods and list ResourceQuotas in the chart's namespaces, for the dry
    run. Otherwise the site is unverified, with ``dry_run_incomplete``. Grant the rights in ``docs/release-check.md``.
bugfixes:
  - A chart that defines its own kinds is rendered with ``lookup`` and the cluster's ``.Capabilities``.
