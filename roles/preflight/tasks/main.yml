---
- name: Publish the facts
  ansible.builtin.import_tasks: survey.yml

- name: Assert that the site is ready
  ansible.builtin.assert:
    that: preflight.verdict == 'ready'
    fail_msg: "The site is {{ preflight.verdict }}. {{ preflight.summary }}"
    quiet: true
  tags: [always]
