"""From a path, standard input or an open file to its content."""

import os
import sys
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from .grid import MAX_BYTES

type Source = str | os.PathLike[str] | IO[str] | IO[bytes]


def source_name(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else os.fspath(source)
    if not hasattr(source, "read"):
        raise TypeError(f"source must be a path, '-' or an open file, not {type(source).__name__}")
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else "the open file"


def read_content(source: Source) -> str | bytes:
    try:
        if source == "-":
            return _read_to_limit(getattr(sys.stdin, "buffer", sys.stdin))
        if isinstance(source, str | os.PathLike):
            with Path(source).expanduser().open("rb") as file:
                return _read_to_limit(file)
        return _read_to_limit(source)
    except OSError as error:
        raise ValueError(f"the file cannot be read ({error.strerror or error})") from error


def _read_to_limit(file: IO[Any]) -> str | bytes:
    chunks, size = [], 0
    while chunk := file.read(1 << 20):
        size += len(chunk)
        if size > MAX_BYTES:
            raise ValueError(f"the input is larger than the limit of {MAX_BYTES // 10**6} MB")
        chunks.append(chunk)
    return chunks[0][:0].join(chunks) if chunks else ""


def decode(content: bytes) -> str:
    # The first that fits wins: ranking by language garbles the one accent or minus sign in a file of digits.
    encodings = ["utf_8", "utf_16", "utf_32", "cp1252"]
    matches = charset_normalizer.from_bytes(content, cp_isolation=encodings, threshold=100)
    match = min(matches, key=lambda match: encodings.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise ValueError("this is neither an xlsx workbook nor UTF-8, UTF-16 or Windows text; save it as CSV or xlsx")
    return str(match)
