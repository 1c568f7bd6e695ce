---
- name: Check the local sites of a large fleet
  hosts: "{{ lookup('edge.preflight.run_state', 'shard_hosts') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  tags: [always]
  tasks:
    # If this fails, a later play surveys each of the shard's sites in a task of its own.
    - name: Survey the shard's local sites  # noqa: ignore-errors
      edge.preflight.local_survey:
        rollout: "{{ _preflight_rollout }}"
      ignore_errors: true

    - name: Write their facts to the fact cache  # noqa: ignore-errors
      edge.preflight.local_survey:
      loop: "{{ lookup('edge.preflight.run_state', 'sites_with_cached_fact') }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
      ignore_errors: true

- name: Publish the facts of a large fleet
  hosts: "{{ lookup('edge.preflight.run_state', 'hosts_with_lazy_fact') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  tags: [always]
  tasks:
    - name: Publish the facts  # noqa: run-once[task]
      edge.preflight.local_survey:
      run_once: true
