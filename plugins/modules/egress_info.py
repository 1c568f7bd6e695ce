# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: egress_info
short_description: Check that the site reaches a list of URLs
version_added: 0.2.0
author: The edge.preflight authors (!UNKNOWN)
description:
  - Sends one HEAD request to each URL from the inventory host, through its proxy. Any HTTP status counts as reached.
  - The status is V(unknown) if the inventory host is not a node.
extends_documentation_fragment:
  - edge.preflight._site
  - edge.preflight._site.connection
  - edge.preflight._site.engine
  - edge.preflight._site.egress
  - edge.preflight._site.check
"""

EXAMPLES = r"""
- name: Check that the backend is reachable
  edge.preflight.egress_info:
    endpoints: [https://api.example.com/health]
  register: egress

- name: Show what to do
  ansible.builtin.debug:
    var: egress.finding.remedy
  when: egress.finding.status != 'pass'
"""

RETURN = r"""
finding:
  description:
    - The check's result, with C(status), C(reason), C(summary), C(remedy), C(measured) and C(also).
    - C(measured.endpoints) has each URL's result and proxy.
    - The collection's C(docs/egress.md) lists every reason.
  type: dict
  returned: success
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._entrypoints.info_module import build_argument_spec, run_info_module

CHECK_NAME = "egress"


def main() -> None:
    module = AnsibleModule(argument_spec=build_argument_spec(CHECK_NAME), supports_check_mode=True)
    run_info_module(module, CHECK_NAME)


if __name__ == "__main__":
    main()
