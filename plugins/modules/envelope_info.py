# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: envelope_info
short_description: Find how big a job may be
version_added: 0.1.0
author: The edge.preflight authors (!UNKNOWN)
description:
  - Gives the anchor node's allocatable less a reserve, in whole cores and Gi. Cordoned nodes do not count.
  - A size that someone chose is kept, with a warning if the site can't give it.
extends_documentation_fragment:
  - edge.preflight._site
  - edge.preflight._site.connection
  - edge.preflight._site.engine
  - edge.preflight._site.workload
  - edge.preflight._site.scheduling
  - edge.preflight._site.sizing
  - edge.preflight._site.check
"""

EXAMPLES = r"""
- name: Size the job so that it fits any usable node
  edge.preflight.envelope_info:
    anchor: every
  register: envelope

- name: Show the size
  ansible.builtin.debug:
    var: envelope.finding.size
"""

RETURN = r"""
finding:
  description:
    - The check's answer, with C(status), C(reason), C(summary), C(remedy), C(measured) and C(also).
    - The collection's C(docs/envelope.md) lists every reason.
  type: dict
  returned: success
  contains:
    size:
      description: The job's requests, such as V(cpu=7,memory=29Gi).
      type: str
    limits:
      description: The job's limits, in the same form.
      type: str
    provenance:
      description: Who chose the size, as V(installer), V(user) or V(unknown).
      type: str
    contract_size:
      description: What the client's own installer computes.
      type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._entrypoints.info_module import build_argument_spec, run_info_module

CHECK_NAME = "envelope"


def main() -> None:
    module = AnsibleModule(argument_spec=build_argument_spec(CHECK_NAME), supports_check_mode=True)
    run_info_module(module, CHECK_NAME)


if __name__ == "__main__":
    main()
