---
breaking_changes:
  - >-
    A rollout runs the Troubleshoot Preflight specs that its chart ships. Run ``rollout --check``, then grant the reads
    that their analyzers need, or waive an analyzer by its name.
major_changes:
  - The ``rules`` check evaluates ``preflight_rules`` over the fact ``preflight.site``, and ``preflight_specs``.
