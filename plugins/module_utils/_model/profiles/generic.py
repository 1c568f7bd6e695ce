"""The profile of any chart other than the tracebloc client."""

from __future__ import annotations

from ..options import Options
from .base import ClientProfile


class GenericProfile(ClientProfile):
    """Writes no values, and never treats an installed client as the release."""

    name = "generic"

    def __init__(self, options: Options) -> None:
        super().__init__(options, clients=[])
