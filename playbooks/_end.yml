---
# Only the sites that closed the gate, or whose deployment failed, are in this play. Its failure ends the run.
- name: End
  hosts: "{{ lookup('edge.preflight.run_state', 'charged_hosts') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  any_errors_fatal: true
  tags: [always]
  tasks:
    - name: Fail the sites that closed the gate or failed to deploy
      edge.preflight.gate:
        over: site
