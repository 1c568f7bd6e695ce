# GNU General Public License v3.0 or later (see LICENSE)

from ..plugin_utils._ansible.run_lookup import RunLookup

DOCUMENTATION = r"""
name: run_state
short_description: The progress of this run's gate and waves (internal)
version_added: 0.2.0
author: The edge.preflight authors (!UNKNOWN)
description:
  - The collection's playbooks and roles take their hosts and batch sizes from this lookup.
  - Its interface may change in any release.
options:
  _terms:
    description: The name of a question.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Show whether the gate is open
  ansible.builtin.debug:
    msg: "{{ lookup('edge.preflight.run_state', 'is_gate_open') }}"
"""

RETURN = r"""
_raw:
  description: The value for each term.
  type: list
"""


class LookupModule(RunLookup):
    pass
