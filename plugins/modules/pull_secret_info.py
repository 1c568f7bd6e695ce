# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: pull_secret_info
short_description: Check that the images can be pulled
version_added: 0.1.0
author: The edge.preflight authors (!UNKNOWN)
description:
  - Matches pull secrets to images as the kubelet does, and asks each registry from the site.
  - Credentials stay in the process that read them.
extends_documentation_fragment:
  - edge.preflight._site
  - edge.preflight._site.connection
  - edge.preflight._site.workload
  - edge.preflight._site.images
  - edge.preflight._site.check
"""

EXAMPLES = r"""
- name: Check a pull secret
  edge.preflight.pull_secret_info:
    namespace: training
    pull_secrets: [regcred]
  register: pull

- name: Show what to do
  ansible.builtin.debug:
    var: pull.finding.remedy
  when: pull.finding.status != 'pass'
"""

RETURN = r"""
finding:
  description:
    - The check's answer, with C(status), C(reason), C(summary), C(remedy), C(measured) and C(also).
    - The collection's C(docs/pull-secret.md) lists every reason.
  type: dict
  returned: success
  contains:
    measured:
      description: The state of each of the C(secrets), and the registry's answer for each of the C(images).
      type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._entrypoints.info_module import build_argument_spec, run_info_module

CHECK_NAME = "pull_secret"


def main() -> None:
    module = AnsibleModule(argument_spec=build_argument_spec(CHECK_NAME), supports_check_mode=True)
    run_info_module(module, CHECK_NAME)


if __name__ == "__main__":
    main()
