# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_fit_info
short_description: Check that the job can be scheduled
version_added: 0.1.0
author: The edge.preflight authors (!UNKNOWN)
description:
  - Takes the job through admission and the scheduler's filters, on top of the workloads in O(manifests).
  - The job is O(pod), else O(requests), else the installed client's size, else the envelope.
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
- name: Ask whether a job fits
  edge.preflight.node_fit_info:
    requests: cpu=4,memory=16Gi
  register: fit

- name: Stop if it never will
  ansible.builtin.assert:
    that: fit.finding.fits is true
    fail_msg: "{{ fit.finding.summary }} {{ fit.finding.remedy }}"
"""

RETURN = r"""
finding:
  description:
    - The check's answer, with C(status), C(reason), C(summary), C(remedy), C(measured) and C(also).
    - The collection's C(docs/node-fit.md) lists every reason.
  type: dict
  returned: success
  contains:
    fits:
      description: One usable node holds the job beside the standing pods. Null if that is not known.
      type: bool
    fits_now:
      description: The scheduler would bind the job now, without preemption. Null if that is not known.
      type: bool
    slots:
      description: How many such jobs fit at once now. Null if that is not known.
      type: int
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._entrypoints.info_module import build_argument_spec, run_info_module

CHECK_NAME = "node_fit"


def main() -> None:
    module = AnsibleModule(argument_spec=build_argument_spec(CHECK_NAME), supports_check_mode=True)
    run_info_module(module, CHECK_NAME)


if __name__ == "__main__":
    main()
