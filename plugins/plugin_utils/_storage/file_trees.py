"""Lists the files of a directory, a tar archive or a zip archive, within limits. Nothing is extracted."""

import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath

from ...module_utils._common.errors import InputError

MAX_ENTRIES = 100_000
MAX_UNPACKED_BYTES = 4 * 2**30
_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz")


@dataclass(frozen=True)
class TreeFile:
    path: PurePosixPath
    size: int
    modified_at: float
    read_content: Callable[[], bytes]


def is_file_tree(path: Path) -> bool:
    return path.is_dir() or path.name.lower().endswith((*_TAR_SUFFIXES, ".zip"))


@contextmanager
def open_file_tree(path: Path) -> Iterator[list[TreeFile]]:
    """Yield the regular files in storage order, which is the fastest order in which to read an archive."""
    try:
        with ExitStack() as cleanup:
            if path.is_dir():
                entries = _iterate_directory(path)
            elif path.suffix.lower() == ".zip":
                entries = _iterate_zip(cleanup.enter_context(zipfile.ZipFile(path)))
            else:
                entries = _iterate_tar(cleanup.enter_context(tarfile.open(path)))
            files = []
            for entry_count, file in enumerate(entries, 1):
                if entry_count > MAX_ENTRIES:
                    raise InputError(f"it has more than {MAX_ENTRIES} entries, which is the limit.")
                files += [file] if file else []
            yield files
    except OSError as error:
        raise InputError(f"it can't be read: {error.strerror or 'the archive is damaged'}.") from None
    except EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error:
        raise InputError("it is truncated, or not the kind of archive that its name says.") from None


def _iterate_directory(root: Path) -> Iterator[TreeFile | None]:
    def raise_error(error: OSError) -> None:
        raise error

    for directory, _, names in root.walk(on_error=raise_error):
        yield None
        for path in (directory / name for name in sorted(names)):
            if path.is_file():
                status = path.stat()
                yield TreeFile(PurePosixPath(path.relative_to(root)), status.st_size, status.st_mtime, path.read_bytes)


def _iterate_tar(archive: tarfile.TarFile) -> Iterator[TreeFile | None]:
    def read_member(member: tarfile.TarInfo) -> bytes:
        file = archive.extractfile(member)
        return file.read() if file else b""

    for member in archive:
        # The next header is reached only by decompressing this member.
        if member.offset_data + member.size > MAX_UNPACKED_BYTES:
            raise InputError("it unpacks to over 4 GiB, which is the limit.")
        file = TreeFile(PurePosixPath(member.name), member.size, member.mtime, partial(read_member, member))
        yield file if member.isfile() else None


def _iterate_zip(archive: zipfile.ZipFile) -> Iterator[TreeFile | None]:
    for member in archive.infolist():
        if member.flag_bits & 1:
            raise InputError("it is encrypted. Extract it, and name the directory.")
        # Windows PowerShell separates path segments with backslashes.
        path = PurePosixPath(member.filename.replace("\\", "/"))
        modified_at = datetime(*member.date_time).timestamp()
        yield None if member.is_dir() else TreeFile(path, member.file_size, modified_at, partial(archive.read, member))
