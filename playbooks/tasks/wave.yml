---
# The last play turns a failure into the exit status, once it is in the reports.
- name: Deploy  # noqa: ignore-errors
  ansible.builtin.import_role:
    name: edge.preflight.client
    rolespec_validate: false
  ignore_errors: true
  ignore_unreachable: true

- name: Decide whether to go on  # noqa: run-once[task]
  edge.preflight.gate:
    over: wave
    defer_failure: true
  run_once: true
  delegate_to: localhost
  any_errors_fatal: true
