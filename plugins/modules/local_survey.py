# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: local_survey
short_description: Survey the local sites of a shard in one task (internal)
version_added: 0.2.0
author: The edge.preflight authors (!UNKNOWN)
description:
  - The collection's playbooks use this for a large fleet. Its interface may change in any release.
  - With C(run_once) it sets the fact C(preflight) of the play's hosts, which an earlier task has surveyed. With
    C(delegate_facts) it sets that of the delegated host, in a form that a fact cache can keep.
options:
  rollout:
    description: Also render the chart that the C(client_*) variables name.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Survey the local sites
  edge.preflight.local_survey:
"""
