---
breaking_changes:
  - >-
    ``registry_unreachable``, ``registry_no_answer``, ``rate_limited``, ``registry_tls``, ``anonymous_refused`` and
    ``registry_not_asked`` are ``unknown``, and leave the site unverified, unless the cluster shows that the pull works.
    Give the site access, run the check on a node, waive the reason, or set ``preflight_verify_registry=false``, which a
    dump needs.
  - >-
    On a k3s or RKE2 node with a ``registries.yaml``, the check needs ``ansible_become=true`` to read the mirrors.
    Otherwise it gives ``node_config_unreadable``.
  - >-
    The pull check also covers the tracebloc client's training images. It fails where a registry's policy forbids the
    pull, where an image with the policy ``Never`` is not on the nodes, and where an image lacks the platform of the
    nodes that its pod needs. Correct the image, or waive the reason.
  - >-
    Where a pod takes its pull secrets from its service account, a denied or unrecorded list of ``serviceaccounts`` leaves
    the site unverified. Grant that read, as ``examples/rbac.yaml`` does, or add the kind to the dump.
minor_changes:
  - Where the inventory host is a node, the pull check uses containerd's mirrors, logins and CAs.
