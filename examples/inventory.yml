---
all:
  vars:
    ansible_pipelining: true
    preflight_min_ready: 90
    preflight_pull_secrets: [regcred]
  children:
    # Read over SSH, with each site's own kubectl and kubeconfig. k3s lets only root read that file.
    boxes:
      vars:
        ansible_become: true
      hosts:
        clinic-north:
          ansible_host: north.example.com
        clinic-south:
          ansible_host: south.example.com
          preflight_waivers:
            - check: node_fit
              reason: too_small
              why: More memory is on order.
              until: 2030-01-31
    # Read from the controller. Each must name its cluster.
    clouds:
      vars:
        ansible_connection: local
      hosts:
        research:
          preflight_context: research
          preflight_gpu_requests: nvidia.com/gpu=1
          preflight_node_pools:
            - name: gpu
              allocatable: {cpu: 7910m, memory: 30Gi, nvidia.com/gpu: 1}
