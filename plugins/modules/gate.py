# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: gate
short_description: Decide once for the whole fleet
version_added: 0.1.0
author: The edge.preflight authors (!UNKNOWN)
description:
  - Prints the report, writes its files, and fails if too few of the play's sites are ready.
  - Only surveys of this run count.
options:
  over:
    description:
      - V(survey) decides on the play's sites.
      - V(rollout) also plans the waves.
      - V(wave) decides on the same sites again, with the deployments so far.
      - V(site) decides nothing. It fails on a site that closed the gate, or whose deployment failed.
      - V(slices) takes the sites' results from the reports in C(preflight_reports).
    type: str
    choices: [survey, rollout, wave, site, slices]
    default: survey
  defer_failure:
    description: Leave the failure for a shut gate to a later task with O(over=site), which must follow.
    type: bool
    default: false
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Decide on the fleet  # noqa: run-once[task]
  edge.preflight.gate:
  run_once: true
  any_errors_fatal: true
"""

RETURN = r"""
gate:
  description: C(open), C(summary), C(min_ready), and the counts C(total), C(ready), C(blocked) and C(unverified).
  type: dict
  returned: when the fleet was evaluated
"""
