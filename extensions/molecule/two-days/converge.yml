---
# Each day is its own ansible-playbook run, with the command of docs/rollout.md, because the first one must fail.
- name: Play the first day
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Roll out
      ansible.builtin.import_tasks: tasks/run_day.yml
      vars:
        day: 0
        expected_exit_status: 2

    - name: Assert the result of each site
      ansible.builtin.assert:
        that:
          - report.sites.canary.deployment.status == 'upgraded'
          - report.sites.north.deployment.status == 'deferred'
          - report.sites.south.deployment.status == 'failed'
          - "'exited with code 7' in report.sites.south.deployment.summary"
          - "'rolled back to revision 1' in report.sites.south.deployment.summary"
