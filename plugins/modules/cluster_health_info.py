# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_health_info
short_description: Check that the cluster's services, its nodes and the client work
version_added: 0.2.0
author: The edge.preflight authors (!UNKNOWN)
description:
  - Fails if cluster DNS is down, a webhook without a backend blocks the client's pods, or the namespace is terminating.
  - Warns of unhealthy client pods, claims, nodes and APIServices, of clock skew, and of expiring certificates.
extends_documentation_fragment:
  - edge.preflight._site
  - edge.preflight._site.connection
  - edge.preflight._site.workload
  - edge.preflight._site.check
"""

EXAMPLES = r"""
- name: Check the cluster's health
  edge.preflight.cluster_health_info:
    namespace: tracebloc
  register: health
  failed_when: health.finding.status == 'fail'
"""

RETURN = r"""
finding:
  description:
    - The check's result, with C(status), C(reason), C(summary), C(remedy), C(measured) and C(also).
    - C(measured) counts the DNS pods and the client's pods.
    - The collection's C(docs/cluster-health.md) lists every reason.
  type: dict
  returned: success
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._entrypoints.info_module import build_argument_spec, run_info_module

CHECK_NAME = "cluster_health"


def main() -> None:
    module = AnsibleModule(argument_spec=build_argument_spec(CHECK_NAME), supports_check_mode=True)
    run_info_module(module, CHECK_NAME)


if __name__ == "__main__":
    main()
