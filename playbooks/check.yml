---
- name: Begin
  ansible.builtin.import_playbook: _begin.yml

- name: Check the local sites of a large fleet
  ansible.builtin.import_playbook: _local_survey.yml
  vars:
    _preflight_rollout: false

- name: Check the sites
  hosts: "{{ lookup('edge.preflight.run_state', 'unsurveyed_hosts') or preflight_hosts | default('all') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  tags: [always]
  tasks:
    - name: Survey
      ansible.builtin.import_role:
        name: edge.preflight.preflight
        tasks_from: survey
        rolespec_validate: false

- name: Gate
  hosts: "{{ preflight_hosts | default('all') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  tags: [always]
  tasks:
    - name: Decide on the fleet  # noqa: run-once[task]
      edge.preflight.gate:
        defer_failure: true
      register: preflight_gate
      run_once: true
      delegate_to: localhost
      any_errors_fatal: true

    - name: Pass this slice to the workflow's next job  # noqa: run-once[task]
      ansible.builtin.set_stats:
        data: "{{ preflight_gate.slice }}"
        aggregate: false
      when: preflight_gate.slice is defined
      run_once: true
      delegate_to: localhost

- name: End
  ansible.builtin.import_playbook: _end.yml
