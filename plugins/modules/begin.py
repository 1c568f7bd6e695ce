# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: begin
short_description: Open a playbook's run (internal)
version_added: 0.1.0
author: The edge.preflight authors (!UNKNOWN)
description:
  - Removes an earlier run's reports, and fails a run that matches no site.
"""

EXAMPLES = r"""
- name: Begin through a playbook
  ansible.builtin.import_playbook: edge.preflight.check
"""

RETURN = r"""
# Nothing.
"""
