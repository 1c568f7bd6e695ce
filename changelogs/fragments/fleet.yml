---
breaking_changes:
  - >-
    A shut gate fails the sites that closed it, in a task after the decision, and no longer the first host. A ``rescue``
    around the gate must run on those sites.
  - >-
    A host on which a task fails between the survey and the gate is blocked. Give that task ``ignore_errors`` if its
    failure must not count.
  - The gate refuses the ``free`` and ``host_pinned`` strategies, under which it counted too early. Use ``linear`` in its play.
  - A name in ``preflight_hosts`` that matches no host fails the run. Correct or remove it.
  - >-
    Local sites are read 64 at a time, whatever ``forks`` is. Set ``preflight_concurrency`` where that load is too high.
  - >-
    TCP and TLS with an API server must complete in 10 s. Raise ``preflight_connect_timeout`` for a slower link.
  - >-
    A module that names no cluster, among several local sites, gives ``unnamed_cluster``. Set its ``kubeconfig`` or
    ``context``.
  - >-
    A check that does not apply shows ``-`` in the tables, or has no column. A program should read ``report.json``.
  - >-
    From 50 sites, the playbooks run no task for each local site, so Ansible's recap and AWX's host list omit most of those
    without a failure or a deployment. Read ``report.json``, or use the ``preflight`` role in your own play.
major_changes:
  - Each report starts with the changes since the baseline. ``retry.txt``, ``report.prom`` and ``baseline.json`` are new.
minor_changes:
  - >-
    ``preflight_min_ready_by_group`` sets thresholds by inventory group, and the reports count and filter by group.
  - >-
    ``preflight_waves`` may be set in the inventory.
  - The ``*_info`` modules have argument specs, and run with ``async``.
  - >-
    ``preflight_kubeconfig`` may be base64 text.
  - The roles send a site one small module, without Ansible's libraries. The internal module ``site_reader`` is removed.
  - A site with only kubectl starts it once, not for each request.
bugfixes:
  - A race between TLS handshakes left a healthy site unverified, about once in 3,500 reads.
  - An exception in one check discarded the site's other findings.
  - A site that the gate tolerated changed the exit status if it rebooted or had an undefined connection variable.
  - A value that Ansible split at a space in ``-e`` was used without its second part.
  - As in kubectl, ``tokenFile`` now wins over ``token``, ``as-uid`` and ``as-user-extra`` are sent, and a credential plugin gets a CA that is a file.
