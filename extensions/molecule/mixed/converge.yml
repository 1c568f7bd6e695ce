---
- name: Check a fleet with blocked and offline sites
  ansible.builtin.import_playbook: edge.preflight.check
