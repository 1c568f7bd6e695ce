---
requires_ansible: ">=2.22.0"
action_groups:
  info:
    - site_info
    - node_fit_info
    - envelope_info
    - pull_secret_info
    - gpu_exposure_info
    - machine_capacity_info
    - cluster_health_info
    - host_info
    - egress_info
