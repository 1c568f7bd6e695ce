---
minor_changes:
  - >-
    ``preflight_snapshot_file`` reads ``kubectl cluster-info dump``, Troubleshoot support bundles, directories, archives
    and pipes. Manifests may come through a pipe, and may hold Helm's ``Pulled:`` and ``Digest:`` lines.
  - The checks follow Kubernetes up to 1.38, and count the GPUs that a DeviceClass serves as an extended resource.
  - The sockets of rootless Docker and Podman are found, and a local engine needs no ``docker`` program or package.
breaking_changes:
  - >-
    A finding that depends on a kind that a dump lacks is ``unknown``, except for quotas and LimitRanges. Take new dumps
    with the command in ``docs/first-run.md``.
  - >-
    Where DRA serves the GPUs, the credentials must list ``deviceclasses`` and ``resourceclaims``. Where
    cluster-autoscaler runs outside ``kube-system``, they must get its status there. Apply ``examples/rbac.yaml`` again.
  - >-
    A toleration with the operator ``Gt`` or ``Lt`` gives ``admission_refused``. Remove it, or waive that reason where
    the feature gate is on.
  - >-
    A Karpenter pool that is static, not Ready, being deleted or at its node limit no longer scales up. Repair the
    pool, or add a node.
  - A ``credentialPluginPolicy`` in the user's kuberc is enforced. Allow the kubeconfig's plugin there.
bugfixes:
  - Host ports of sidecars count from Kubernetes 1.33.6, and Karpenter's ``Gte`` and ``Lte`` are read as such.
