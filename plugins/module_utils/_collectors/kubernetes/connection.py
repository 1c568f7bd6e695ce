"""Chooses a transport for a site, and connects an `ApiClient` through it."""

from __future__ import annotations

from ..._common.errors import ReadError
from ..._model.options import Options
from ..context import ReadContext, find_program
from ..packages import is_package_installed
from .api import ApiClient
from .kubeconfig import find_kubeconfig_files
from .kubectl_transport import KubectlTransport
from .transport import Transport

HAS_PACKAGE = is_package_installed("kubernetes")
if HAS_PACKAGE:
    try:
        from .package_transport import IS_URLLIB3_SUPPORTED, PackageTransport

        HAS_PACKAGE = IS_URLLIB3_SUPPORTED
    except ImportError:  # The package was installed without its dependencies.
        HAS_PACKAGE = False


def connect_api(options: Options, context: ReadContext) -> ApiClient:
    """Load the kubeconfig and its credentials, or raise `ReadError`. No request is sent yet."""
    try:
        # The grace period lets a credential plugin's own timeout error, which names the plugin, be the one raised.
        return ApiClient(context.get_result(context.submit(_create_transport, options, context), grace=1), context)
    except OSError as error:
        raise ReadError("kubeconfig", f"a private temporary file can't be created: {error.strerror}") from None


def _create_transport(options: Options, context: ReadContext) -> Transport:
    is_microk8s = not options.kubeconfig and not find_kubeconfig_files(options) and find_program("microk8s")
    if HAS_PACKAGE and not is_microk8s:
        return PackageTransport(options, context)
    return KubectlTransport(options, context)
