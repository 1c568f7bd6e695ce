"""Obtains a chart as one archive, so that the same content is rendered and deployed."""

from __future__ import annotations

import base64
import json
import os
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from ..._common.errors import ReadError
from ..._model.options import Options
from ..._model.release import ChartSource, FetchedChart
from ..context import ReadContext
from .program import find_helm, run_helm

MAX_ARCHIVE_BYTES = 20 * 2**20
_REPOSITORY_NAME = "source"


def fetch_chart(options: Options, source: ChartSource) -> FetchedChart:
    with ReadContext(options.timeout) as context:
        helm = find_helm(context, source["helm_path"])
        path = Path(os.path.expanduser(source["reference"]))
        is_local = not source["repository_url"] and os.path.exists(path)
        if not (is_local and path.is_file()):
            downloader = _Downloader(context, helm["path"])
            path = downloader.package_directory(path) if is_local else downloader.pull_chart(source)
        if path.stat().st_size > MAX_ARCHIVE_BYTES:
            raise ReadError("chart_unreadable", f"The chart archive is over {MAX_ARCHIVE_BYTES >> 20} MiB, the limit.")
        try:
            archive = path.read_bytes()
        except OSError as error:
            raise ReadError("chart_unreadable", f"{path} can't be read: {error.strerror}.") from None
        return {"helm": helm, "archive": base64.b64encode(archive).decode(), "is_local": is_local}


class _Downloader:
    """A URL's login and query reach Helm in private configuration files, never in a process argument."""

    def __init__(self, context: ReadContext, program: str) -> None:
        self._context, self._program = context, program
        self._directory = Path(context.get_private_directory())
        self._environment: dict[str, str] = {}
        self._secrets: list[str] = []

    def package_directory(self, directory: Path) -> Path:
        return self._write_archive("package", str(directory.absolute()))

    def pull_chart(self, source: ChartSource) -> Path:
        reference, repository = source["reference"], source["repository_url"]
        version = [f"--version={source['version']}"] if source["version"] else []
        if repository and repository.startswith("oci://"):
            reference, repository = f"{repository.rstrip('/')}/{reference}", None
        if reference.startswith("oci://"):
            return self._write_archive("pull", self._configure_registry(_split_url(reference)), *version)
        if "://" in reference:
            self._configure_repository(_split_url(reference), is_chart_url=True)
            return self._write_archive("pull", f"{_REPOSITORY_NAME}/chart")
        if repository:
            self._configure_repository(_split_url(repository), is_chart_url=False)
            self._run_helm("repo", "update", _REPOSITORY_NAME)
            reference = f"{_REPOSITORY_NAME}/{reference}"
        return self._write_archive("pull", reference, *version)

    def _extract_login(self, url: SplitResult) -> tuple[SplitResult, str, str]:
        username, password = unquote(url.username or ""), unquote(url.password or "")
        self._secrets += filter(None, [password or username, url.query])
        return url._replace(netloc=url.netloc.rpartition("@")[2]), username, password

    def _configure_registry(self, url: SplitResult) -> str:
        url, username, password = self._extract_login(url)
        if username:
            auths = {url.netloc: {"auth": base64.b64encode(f"{username}:{password}".encode()).decode()}}
            self._environment["HELM_REGISTRY_CONFIG"] = self._write_json("registry.json", {"auths": auths})
        return url.geturl()

    def _configure_repository(self, url: SplitResult, *, is_chart_url: bool) -> None:
        plain_url, username, password = self._extract_login(url)
        # Helm sends a configured login only if it has both parts. Go sends any login that the URL itself holds.
        entry = {"url": (plain_url if password else url).geturl(), "username": username, "password": password}
        config = {"apiVersion": "v1", "repositories": [{"name": _REPOSITORY_NAME, **entry}]}
        self._environment["HELM_REPOSITORY_CONFIG"] = self._write_json("repositories.yaml", config)
        self._environment["HELM_REPOSITORY_CACHE"] = str(self._directory)
        if is_chart_url:
            chart = {"apiVersion": "v2", "name": "chart", "version": "1.0.0", "urls": [entry["url"]]}
            self._write_json(f"{_REPOSITORY_NAME}-index.yaml", {"apiVersion": "v1", "entries": {"chart": [chart]}})

    def _write_json(self, name: str, document: object) -> str:
        path = self._directory / name
        path.write_text(json.dumps(document))
        return str(path)

    def _write_archive(self, *arguments: str) -> Path:
        output_directory = self._directory / "archive"
        output_directory.mkdir()
        self._run_helm(*arguments, f"--destination={output_directory}")
        return next(output_directory.iterdir())

    def _run_helm(self, *arguments: str) -> None:
        run_helm(
            self._context,
            self._program,
            "chart_unreadable",
            *arguments,
            environment=self._environment,
            secrets=self._secrets,
        )


def _split_url(text: str) -> SplitResult:
    """The error does not quote `text`: an unescaped `/`, `?` or `#` in a password is the usual cause."""
    try:
        url = urlsplit(text)
        has_misplaced_login = "@" in (url.path + url.query + url.fragment).replace("@sha256:", "") and ":" in url.netloc
        if url.scheme and url.hostname and url.port != 0 and not has_misplaced_login:
            return url
    except ValueError:
        pass
    raise ReadError("chart_unreadable", "The chart's URL is malformed. Percent-encode special characters in a login.")
