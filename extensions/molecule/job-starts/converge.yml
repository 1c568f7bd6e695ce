---
- name: Install the client
  ansible.builtin.import_playbook: edge.preflight.rollout
