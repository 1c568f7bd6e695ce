---
- name: Deploy the client with Helm
  edge.preflight.deploy:
  register: client_deployment

# If no site has anything to verify, one skipped task stands for all of them.
- name: Soak and test the release  # noqa: run-once[task]
  edge.preflight.deploy:
    step: verify
  run_once: "{{ not lookup('edge.preflight.run_state', 'has_pending_verification') }}"
