---
- name: Verify the report
  hosts: sites
  gather_facts: false
  vars:
    report: "{{ lookup('ansible.builtin.file', preflight_report_dir ~ '/report.json') | from_json }}"
  tasks:
    - name: Assert each site's verdict
      ansible.builtin.assert:
        that:
          - report.sites[inventory_hostname].verdict == expected_verdict
          - report.gate.total == 4
