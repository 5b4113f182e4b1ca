"""Bytes to text, and text safely to disk."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager
from contextvars import ContextVar
from pathlib import Path

from assembler import limits
from assembler.errors import InputError

PathLike = str | os.PathLike[str]
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_read: ContextVar[dict[str, str] | None] = ContextVar("read", default=None)
_confines: list[Path] = []
"""For the whole process, as its working folder is, so that no thread slips out."""


@contextmanager
def recording_inputs() -> Iterator[dict[str, str]]:
    """Collect the path and SHA-256 of every file read inside the block."""
    outer = _read.get()
    token = _read.set(hashes := {} if outer is None else outer)
    try:
        yield hashes
    finally:
        _read.reset(token)


@contextmanager
def confined_to(folder: Path) -> Iterator[None]:
    """Work in the folder, and refuse to read any file outside it, whatever a blueprint or an option names."""
    _confines.append(folder.resolve())
    try:
        with chdir(folder):
            yield
    finally:
        _confines.pop()


def refuse_outside(path: Path) -> None:
    """The message is the same whatever lies outside, so that it tells nothing about the machine."""
    for folder in _confines[-1:]:
        if (
            not (os.path.isfile(path) and path.resolve().is_relative_to(folder))
            or path.is_absolute()
            or ".." in path.parts
        ):
            raise InputError(
                "no such file was uploaded", "Name it as it was uploaded, with no '..' or absolute path.", str(path)
            )


def read_bytes(path: Path, limit: int) -> bytes:
    remedy = "Leave out what the run does not need."
    refuse_outside(path)
    try:
        limits.require(path.stat().st_size, limit, "bytes", remedy, str(path))
        with path.open("rb") as file:
            data = file.read(-1 if path.is_file() else limit + 1)  # a pipe has no size
    except InputError:
        raise
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"the file cannot be read ({reason})", "Check its name and folder.", str(path)) from None
    limits.require(len(data), limit, "bytes", remedy, str(path))
    if (hashes := _read.get()) is not None:
        hashes[str(path)] = hashlib.sha256(data).hexdigest()
    return data


def decode(data: bytes, source: str, encoding: str | None = None) -> str:
    import chardet

    encoding = encoding or chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    try:
        return data.decode(encoding or "utf-8").removeprefix("\ufeff")
    except (UnicodeError, LookupError, ValueError) as error:
        remedy = "Save it as UTF-8, or name its code page with `encoding` in the blueprint."
        raise InputError(f"the file cannot be read as text ({error})", remedy, source) from None


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[PathLike]) -> None:
    sources = [Path(path) for path in inputs if os.path.exists(path)]
    for output in outputs:
        if os.path.exists(output) and any(output.samefile(source) for source in sources):
            raise InputError("this file is an input of the run", "Choose another --out.", str(output))


@contextmanager
def staged(folder: Path, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` once all are complete, so a failure spoils nothing."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as name:
            yield Path(name if folder.is_absolute() else folder / Path(name).name)
            written = sorted(file.relative_to(name) for file in Path(name).rglob("*") if file.is_file())
            refuse_overwriting([folder / file for file in written], inputs)
            for file in written:
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                os.replace(name / file, folder / file)
    except OSError as error:
        remedy = "Free some space, close the file where it is open, or choose another --out."
        raise InputError(f"cannot write here ({error.strerror or error})", remedy, str(folder)) from None
