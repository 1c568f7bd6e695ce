---
- name: Decide on the fleet  # noqa: run-once[task]
  edge.preflight.gate:
    defer_failure: true
  register: preflight_gate
  run_once: true
  delegate_to: localhost
  any_errors_fatal: true
  tags: [always]

# An open gate costs one task, not one for each site.
- name: Fail the sites that closed the gate  # noqa: run-once[task]
  edge.preflight.gate:
    over: site
  run_once: "{{ lookup('edge.preflight.run_state', 'is_gate_open') }}"
  delegate_to: "{{ 'localhost' if lookup('edge.preflight.run_state', 'is_gate_open') else omit }}"
  any_errors_fatal: true
  tags: [always]
