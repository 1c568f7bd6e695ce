---
- name: Begin
  ansible.builtin.import_playbook: _begin.yml

- name: Check the local sites of a large fleet
  ansible.builtin.import_playbook: _local_survey.yml
  vars:
    _preflight_rollout: true

- name: Check the sites with the chart
  hosts: "{{ lookup('edge.preflight.run_state', 'unsurveyed_hosts') or preflight_hosts | default('all') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  tags: [always]
  tasks:
    # A site whose task fails is unverified, and the gate decides what that means for the run.
    - name: Survey the site and render its chart  # noqa: ignore-errors
      edge.preflight.survey:
        rollout: true
        brief: true
      ignore_errors: true
      ignore_unreachable: true

- name: Gate
  hosts: "{{ preflight_hosts | default('all') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  tags: [always]
  tasks:
    - name: Decide on the fleet  # noqa: run-once[task]
      edge.preflight.gate:
        over: rollout
        defer_failure: true
      register: preflight_gate
      run_once: true
      delegate_to: localhost
      any_errors_fatal: true

# This play repeats until one site was really deployed to, because a site can be deferred or skipped at its turn.
- name: Deploy the first wave
  hosts: "{{ lookup('edge.preflight.run_state', 'queued_hosts') }}"
  strategy: ansible.builtin.linear
  serial: "{{ lookup('edge.preflight.run_state', 'first_wave_sizes') }}"
  gather_facts: false
  tags: [always]
  tasks:
    - name: Run the wave
      ansible.builtin.import_tasks: tasks/wave.yml

    - name: End the first wave
      ansible.builtin.meta: end_play
      when: lookup('edge.preflight.run_state', 'is_first_wave_over')

- name: Deploy a later wave
  hosts: "{{ lookup('edge.preflight.run_state', 'queued_hosts') }}"
  strategy: ansible.builtin.linear
  serial: "{{ lookup('edge.preflight.run_state', 'wave_sizes') }}"
  gather_facts: false
  tags: [always]
  tasks:
    - name: Run the wave
      ansible.builtin.import_tasks: tasks/wave.yml

    - name: End the rollout
      ansible.builtin.meta: end_play
      when: lookup('edge.preflight.run_state', 'is_rollout_over')

- name: End
  ansible.builtin.import_playbook: _end.yml
