"""Reading users' text files, and writing ours so that a crash leaves the old file or the new one."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any
from uuid import uuid4
from zlib import crc32

from .errors import InputError


def refuse_large(path: Path, limit_mb: int) -> None:
    if path.is_file() and path.stat().st_size > limit_mb * 2**20:
        raise InputError(f"{path} is larger than the limit of {limit_mb:,} MB.")


def read_text(path: Path, limit_mb: int) -> str:
    try:
        refuse_large(path, limit_mb)
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, limit_mb=1))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def file_name(label: str) -> str:
    """A safe name for any label. A checksum keeps apart the labels that would otherwise share one."""
    plain = re.sub(r"[^A-Za-z0-9_+=-]+", "-", label).strip("-")
    if re.fullmatch(r"[a-z0-9_+-]{1,80}(/[a-z0-9_+-]{1,40})?", label):
        return plain
    return f"{plain[:80]}-{crc32(label.encode()):08x}"


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid4().hex}.partial")
    try:
        with temporary.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        temporary.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None
