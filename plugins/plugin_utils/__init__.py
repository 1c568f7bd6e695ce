"""Runs before any other import of the controller's code."""

import platform
import sys

# A collection can't declare the Python that it needs, and an older one would fail on our syntax.
if sys.version_info < (3, 15):  # noqa: UP036
    from ansible.errors import AnsibleError

    raise AnsibleError(
        f"edge.preflight needs Python 3.15 or later on the controller, and Ansible runs on {platform.python_version()}."
    )

if __name__.startswith("ansible_collections."):
    from ._ansible.bytecode_cache import install_bytecode_cache

    install_bytecode_cache()
