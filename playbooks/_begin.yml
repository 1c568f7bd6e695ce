---
# A play that matches no host passes, so this one runs on whatever is left after --limit, and on the controller.
- name: Begin
  hosts: >-
    {{ undef('The gate cannot be skipped with --skip-tags.')
       if ansible_skip_tags | intersect(['always', 'tagged']) else 'all,localhost' }}
  strategy: ansible.builtin.linear
  gather_facts: false
  any_errors_fatal: true
  tags: [always]
  tasks:
    - name: Find the sites  # noqa: run-once[task]
      edge.preflight.begin:
      run_once: true
      delegate_to: localhost
