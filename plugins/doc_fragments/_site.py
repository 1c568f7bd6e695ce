"""The documentation of the modules' options, generated from their declarations. Each option group is a fragment."""

import json
import re

from ..module_utils._entrypoints.info_module import list_module_options, to_argument


def _document_group(group: str) -> str:
    options = {}
    for name, spec in list_module_options(None).items():
        if spec.group == group:
            sentences = [spec.description, *([f"Default: {spec.default_text}."] if spec.default_text else ())]
            argument = {key: value for key, value in to_argument(spec).items() if key != "no_log"}
            options[name] = {"description": [re.sub("`(.*?)`", r"C(\1)", text) for text in sentences], **argument}
    return json.dumps({"options": options})


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: The module only reads, so check mode gives the same result.
    support: full
  action:
    description: An action plugin loads files on the controller, and does a local site's work in process.
    support: full
  async:
    description: The module runs with C(async), except with O(snapshot_dir).
    support: full
  action_group:
    description:
      - Use C(group/edge.preflight.info) in C(module_defaults) to set options for all these modules.
      - Each of them accepts, and ignores, the options that only the others use.
    support: full
    membership: [edge.preflight.info]
requirements:
  - Python 3.9 or later at the site, with kubectl or the kubernetes package
"""

    CHECK = r"""
options:
  snapshot:
    description: What M(edge.preflight.site_info) returned, to evaluate without reading the site again.
    type: dict
notes:
  - A check that does not pass is a result. The task fails only for an invalid option.
"""


for _group in {spec.group for spec in list_module_options(None).values()}:
    setattr(ModuleDocFragment, _group.upper(), _document_group(_group))
