# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: deploy
short_description: Deploy the client to a ready site (internal)
version_added: 0.1.0
author: The edge.preflight authors (!UNKNOWN)
description:
  - The task behind the role C(edge.preflight.client), which is the way to use it.
options:
  step:
    description: V(deploy) runs Helm. V(verify) then runs the chart's tests and the soak.
    type: str
    choices: [deploy, verify]
    default: deploy
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Deploy through the role
  ansible.builtin.import_role:
    name: edge.preflight.client
"""

RETURN = r"""
status:
  description: What became of the release.
  type: str
  returned: when Helm was run
"""
