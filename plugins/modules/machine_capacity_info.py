# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: machine_capacity_info
short_description: Check that the machine is what the nodes claim
version_added: 0.1.0
author: The edge.preflight authors (!UNKNOWN)
description:
  - For k3d, kind and minikube, compares the nodes' memory with the Docker VM's and with their containers' limits.
  - Where the inventory host is a node, as with native k3s or WSL, compares the nodes' memory with the host's.
  - The status is never V(fail), and it is V(unknown) for any other site.
extends_documentation_fragment:
  - edge.preflight._site
  - edge.preflight._site.connection
  - edge.preflight._site.engine
  - edge.preflight._site.check
"""

EXAMPLES = r"""
- name: Measure the machine
  edge.preflight.machine_capacity_info:
  register: machine

- name: Show memory that is counted twice
  ansible.builtin.debug:
    var: machine.finding.summary
  when: machine.finding.reason == 'overclaimed'
"""

RETURN = r"""
finding:
  description:
    - The check's answer, with C(status), C(reason), C(summary), C(remedy), C(measured) and C(also).
    - The collection's C(docs/machine-capacity.md) lists every reason.
  type: dict
  returned: success
  contains:
    host_memory_bytes:
      description: The host's memory. It is left out where it can't be read.
      type: int
    vm_memory_bytes:
      description: The memory of the Docker engine, or of the node's machine.
      type: int
    claimed_memory_bytes:
      description: The sum of the Ready nodes' capacity.
      type: int
    ratio:
      description: What the nodes claim, over what the machine has.
      type: float
    unrequested_memory_bytes:
      description: The smaller of those two, less what unfinished pods request.
      type: int
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._entrypoints.info_module import build_argument_spec, run_info_module

CHECK_NAME = "machine_capacity"


def main() -> None:
    module = AnsibleModule(argument_spec=build_argument_spec(CHECK_NAME), supports_check_mode=True)
    run_info_module(module, CHECK_NAME)


if __name__ == "__main__":
    main()
