---
- name: Install the client
  ansible.builtin.import_playbook: edge.preflight.rollout
  vars:
    client_chart: "{{ first_chart }}"
    client_release: edge
    client_values: {password: "00918273"}
