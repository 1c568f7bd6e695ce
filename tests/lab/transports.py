"""Reads a site in this process, as one with the kubernetes package would, or one with only kubectl."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from plugins.module_utils._checks.table import run_checks
from plugins.module_utils._collectors.kubernetes import connection
from plugins.plugin_utils._fleet.verdict import build_site_result
from tests.lab import install
from tests.support.evaluation import read_live_site
from tests.support.objects import Object

TRANSPORTS = ("kubernetes", "kubectl")


@contextmanager
def use_transport(transport: str) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(connection, "HAS_PACKAGE", transport == "kubernetes")
        patch.setenv("PATH", str(install.get_conda_program("kubernetes-1.34", "kubectl").parent), prepend=os.pathsep)
        yield


def read_site_result(transport: str, kubeconfig: Object | str | None, **variables: Any) -> Object:
    """Read the site through `transport`, and return its entry in a report."""
    with use_transport(transport):
        site = read_live_site(kubeconfig, **variables)
    assert site.snapshot["source"] in (transport, "none")
    return build_site_result(site, run_checks(site))
