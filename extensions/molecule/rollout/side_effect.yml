---
- name: Upgrade the client
  ansible.builtin.import_playbook: edge.preflight.rollout
  vars:
    client_chart: "{{ second_chart }}"
    client_values: {memory: 128Mi}
