---
- name: Play the second day
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Roll out to the remaining sites
      ansible.builtin.import_tasks: tasks/run_day.yml
      vars:
        day: 1
        expected_exit_status: 0

    - name: Assert that the fleet is finished, and that the report shows the changes
      ansible.builtin.assert:
        that:
          - report.sites.values() | map(attribute='deployment.status') == ['upgraded', 'upgraded']
          - report.changes.north.resolved_causes | map(attribute='reason') == ['site_busy']
          - report.changes.south.resolved_causes | map(attribute='reason') == ['soak_failed']
          - lookup('ansible.builtin.file', operator_directory ~ '/report/retry.txt') == ''
