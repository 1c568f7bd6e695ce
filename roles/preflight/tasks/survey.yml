---
# A site whose task fails is unverified, and the gate or the role's assertion decides what that means.
- name: Survey the site  # noqa: ignore-errors
  edge.preflight.survey:
    brief: true
  ignore_errors: true
  ignore_unreachable: true
  tags: [always]
