# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: host_info
short_description: Check the disks, GPU driver and clock of the nodes' machines
version_added: 0.2.0
author: The edge.preflight authors (!UNKNOWN)
description:
  - The inventory host is measured only if it has a node's boot ID.
  - Other nodes are measured through their labels, and through their kubelet if nodes/proxy is granted.
extends_documentation_fragment:
  - edge.preflight._site
  - edge.preflight._site.connection
  - edge.preflight._site.engine
  - edge.preflight._site.workload
  - edge.preflight._site.scheduling
  - edge.preflight._site.images
  - edge.preflight._site.host
  - edge.preflight._site.check
"""

EXAMPLES = r"""
- name: Require 50Gi of free disk
  edge.preflight.host_info:
    min_free_disk: 50Gi
  register: machine
  failed_when: machine.finding.status == 'fail'
"""

RETURN = r"""
finding:
  description:
    - The check's result, with C(status), C(reason), C(summary), C(remedy), C(measured) and C(also).
    - C(measured) has C(disks) and C(gpu_drivers), by node name.
    - The collection's C(docs/host.md) lists every reason.
  type: dict
  returned: success
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._entrypoints.info_module import build_argument_spec, run_info_module

CHECK_NAME = "host"


def main() -> None:
    module = AnsibleModule(argument_spec=build_argument_spec(CHECK_NAME), supports_check_mode=True)
    run_info_module(module, CHECK_NAME)


if __name__ == "__main__":
    main()
