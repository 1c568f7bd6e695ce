"""The interface through which the controller calls an operation at a site."""

from collections.abc import Callable
from typing import Concatenate, Protocol

from ...module_utils._model.options import Options


class SiteClient(Protocol):
    @property
    def scope(self) -> str:
        """Sites with an equal scope see the same files, programs and environment."""

    def call_operation[**P, T](
        self, operation: Callable[Concatenate[Options, P], T], options: Options, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `operation` where the site's kubeconfig is. It must end within `options.timeout`, or raise ReadError."""


class InProcessClient:
    """For a site that the controller reaches itself."""

    scope = "controller"

    def call_operation[**P, T](
        self, operation: Callable[Concatenate[Options, P], T], options: Options, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return operation(options, *args, **kwargs)
