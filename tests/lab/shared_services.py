"""Starts each server once, for all the tests of a fixture's scope."""

import functools
from contextlib import ExitStack, contextmanager


@contextmanager
def share_services(tmp_path_factory):
    with ExitStack() as cleanup:

        @functools.cache
        def start_service(service_class, *args, **options):
            directory = tmp_path_factory.mktemp(service_class.__name__.lower())
            return cleanup.enter_context(service_class(directory, *args, **options))

        yield start_service
