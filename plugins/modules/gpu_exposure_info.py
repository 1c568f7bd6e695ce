# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_exposure_info
short_description: Check that the site offers the job's GPUs
version_added: 0.1.0
author: The edge.preflight authors (!UNKNOWN)
description:
  - Counts healthy GPUs on each node, and says why there are too few. GPUs that other pods hold still count.
extends_documentation_fragment:
  - edge.preflight._site
  - edge.preflight._site.connection
  - edge.preflight._site.workload
  - edge.preflight._site.scheduling
  - edge.preflight._site.check
"""

EXAMPLES = r"""
- name: Ask for two GPUs on one node
  edge.preflight.gpu_exposure_info:
    gpu_requests: nvidia.com/gpu=2
    gpu_fallback: false
  register: gpu

- name: Group the sites by the answer
  ansible.builtin.group_by:
    key: gpu_{{ gpu.finding.reason }}
"""

RETURN = r"""
finding:
  description:
    - The check's answer, with C(status), C(reason), C(summary), C(remedy), C(measured) and C(also).
    - The collection's C(docs/gpu.md) lists every reason.
  type: dict
  returned: success
  contains:
    measured:
      description: The C(requested) GPUs, and the capacity and allocatable of the C(nodes) that have any.
      type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._entrypoints.info_module import build_argument_spec, run_info_module

CHECK_NAME = "gpu_exposure"


def main() -> None:
    module = AnsibleModule(argument_spec=build_argument_spec(CHECK_NAME), supports_check_mode=True)
    run_info_module(module, CHECK_NAME)


if __name__ == "__main__":
    main()
