---
- name: Begin
  ansible.builtin.import_playbook: _begin.yml

- name: Merge the slices
  hosts: "{{ preflight_hosts | default('all') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  tags: [always]
  tasks:
    - name: Decide on the fleet  # noqa: run-once[task]
      edge.preflight.gate:
        over: slices
        defer_failure: true
      run_once: true
      delegate_to: localhost
      any_errors_fatal: true

- name: End
  ansible.builtin.import_playbook: _end.yml
