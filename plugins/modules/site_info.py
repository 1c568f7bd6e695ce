# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: site_info
short_description: Read a site once, for several checks
version_added: 0.1.0
author: The edge.preflight authors (!UNKNOWN)
description:
  - Reads the Kubernetes API, the Docker engine and the image registries into one compact snapshot.
  - The snapshot holds no credential. A read that fails is recorded in it, and does not fail the task.
extends_documentation_fragment:
  - edge.preflight._site
  - edge.preflight._site.connection
  - edge.preflight._site.engine
  - edge.preflight._site.host
  - edge.preflight._site.egress
  - edge.preflight._site.workload
  - edge.preflight._site.scheduling
  - edge.preflight._site.sizing
  - edge.preflight._site.images
"""

EXAMPLES = r"""
- name: Read the site
  edge.preflight.site_info:
  register: site

- name: Try several job sizes without reading it again
  edge.preflight.node_fit_info:
    snapshot: "{{ site.snapshot }}"
    requests: "cpu=2,memory={{ item }}"
  loop: [4Gi, 8Gi, 16Gi]
"""

RETURN = r"""
snapshot:
  description: The site's record, for the check modules. Only the fields below are for playbooks to read.
  type: dict
  returned: success
  contains:
    format:
      description: The version of the snapshot's format.
      type: int
    taken_at:
      description: When the site was read, in ISO 8601.
      type: str
    errors:
      description: For each read that failed, its C(kind) and C(message).
      type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._entrypoints.info_module import build_argument_spec, run_info_module

CHECK_NAME = None


def main() -> None:
    module = AnsibleModule(argument_spec=build_argument_spec(CHECK_NAME), supports_check_mode=True)
    run_info_module(module, CHECK_NAME)


if __name__ == "__main__":
    main()
