"""Simulates the values loop of a rollout in process, with a model of both generations of the client's chart."""

from dataclasses import replace

from plugins.module_utils._model.site import Site
from plugins.module_utils._simulation.planning.job_size import compute_client_values
from tests.support.evaluation import build_site
from tests.support.objects import build_client, drop_none_values
from tests.support.scheduling import SERVED

CURRENT, OLDER = "TRACEBLOC_", ""


def build_client_with_settings(prefix=CURRENT, *, spec=None, **settings):
    """Build a CPU-only, single-node client. A setting of None is omitted."""
    settings = drop_none_values(**{"GPU_LIMITS": "", "SINGLE_NODE": "true", **settings})
    return build_client(env={prefix + name: value for name, value in settings.items()}, **(spec or {}))


def build_rollout_site(*objects, chart_name="client", stored_env=None, operator_env=None, **variables):
    site = build_site(*objects, recorded=SERVED, **{"namespace": "tracebloc", **variables})
    options = replace(
        site.options,
        rollout=True,
        chart_name=chart_name,
        stored_values={"env": stored_env} if stored_env else {},
        client_values={"env": operator_env} if operator_env else {},
    )
    return Site(site.snapshot, options)


def simulate_rollout(*objects, prefix=CURRENT, stored_env=None, operator_env=None, **variables):
    """Return the site as the last render leaves it, and the `env` values that would be deployed."""
    computed_env = {}
    for _ in range(3):
        env = drop_none_values(**{**(stored_env or {}), **computed_env, **(operator_env or {})})
        manifests = [build_client_with_settings(prefix, **env)]
        site = build_rollout_site(
            *objects, manifests=manifests, stored_env=stored_env, operator_env=operator_env, **variables
        )
        if computed_env == (computed_env := compute_client_values(site)["env"]):
            return site, env
    raise AssertionError("The values did not converge in 3 renders.")
