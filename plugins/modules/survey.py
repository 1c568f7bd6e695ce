# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: survey
short_description: Run all checks on a site, from its variables
version_added: 0.1.0
author: The edge.preflight authors (!UNKNOWN)
description:
  - Reads the site's C(preflight_*) variables, runs the checks, and sets the fact C(preflight).
  - It does not fail for a site that is unreachable or has a bad variable. That site is V(unverified).
options:
  rollout:
    description: Also render the chart that the C(client_*) variables name, and evaluate its workloads.
    type: bool
    default: false
  brief:
    description: Return only RV(verdict) and RV(summary). The fact has the findings, and a small result is faster.
    type: bool
    default: false
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Survey the site with the chart that the client role will deploy
  edge.preflight.survey:
    rollout: true
"""

RETURN = r"""
verdict:
  description: V(ready), V(blocked) or V(unverified).
  type: str
  returned: success
summary:
  description: Why the site is not ready. It is empty for a ready site.
  type: str
  returned: success
checks:
  description: Each check's finding.
  type: dict
  returned: unless O(brief=true)
"""
