---
- name: Run the manual's command
  ansible.builtin.command:
    argv: [bash, -c, "{{ example_commands[day] }}"]
    chdir: "{{ operator_directory }}"
  register: run
  changed_when: true
  failed_when: run.rc != expected_exit_status

- name: Assert that the output has the manual's lines
  ansible.builtin.assert:
    that: item in run.stdout
    quiet: true
  loop: "{{ example_outputs[day].splitlines() }}"

- name: Read the report
  ansible.builtin.set_fact:
    report: "{{ lookup('ansible.builtin.file', operator_directory ~ '/report/report.json') | from_json }}"
