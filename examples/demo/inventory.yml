---
# Made-up sites, recorded from the test lab. Nothing is contacted.
all:
  vars:
    preflight_snapshot_file: "{{ inventory_dir }}/sites/{{ inventory_hostname }}.json"
    preflight_verify_registry: false
    preflight_rules:
      - name: recent_kubernetes
        that: site.kubernetes_version is version('1.32', '>=')
        message: "Kubernetes {{ site.kubernetes_version }} is older than 1.32."
        remedy: Upgrade the cluster.
  hosts:
    healthy:
    too-small:
    cordoned:
    bad-secret:
    full-disk:
    outdated:
    k3d-desktop:
    no-gpu:
