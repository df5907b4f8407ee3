"""Files that appear whole or not at all."""

import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from gapfit.errors import DataError

FilePath: TypeAlias = str | os.PathLike[str]

_FOLDERS: set[Path] = set()  # those that hold a draft now


@contextmanager
def drafting(path: FilePath) -> Iterator[BinaryIO]:
    """Write a draft in a private folder beside the file, and then move it into place."""
    target = Path(os.path.realpath(path))  # so that a link stays, and its file changes
    try:
        with private_folder(target.parent) as folder:
            draft = folder / "draft"
            with draft.open("wb") as stream:
                if target.exists():
                    _copy_permissions(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())  # some file systems report a full disk only now
            os.replace(draft, target)
    except OSError as error:
        raise _failed(repr(os.fspath(path)), error) from None


@contextmanager
def private_folder(parent: Path) -> Iterator[Path]:
    """A folder that only its owner can read, and that `discard_drafts` knows of."""
    folder = parent / f".gapfit-{secrets.token_hex(8)}"
    _FOLDERS.add(folder)  # before it exists, so that no interruption finds it unlisted
    try:
        folder.mkdir(0o700)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _FOLDERS.discard(folder)


def discard_drafts() -> None:
    """For a process that is about to exit without unwinding."""
    for folder in list(_FOLDERS):
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def printing() -> Iterator[None]:
    """Standard output may lead to a full disk too."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        raise _failed("to standard output", error) from None


def _copy_permissions(old: Path, new: Path) -> None:
    before = old.stat()
    mode = stat.S_IMODE(before.st_mode)
    if sys.platform != "win32":
        try:
            os.chown(new, -1, before.st_gid)
        except OSError:  # another group must not inherit the old one's access
            mode &= ~stat.S_IRWXG
        with suppress(OSError):  # only the superuser may give a file away
            os.chown(new, before.st_uid, -1)
    with suppress(PermissionError):  # some file systems keep no permissions
        shutil.copystat(old, new)  # for its access lists
        new.chmod(mode)


def _failed(where: str, error: OSError) -> DataError:
    return DataError(
        f"Cannot write {where} ({error.strerror or error}); put that right, or choose another path."
    )
