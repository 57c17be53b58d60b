"""A folder that holds a study's settings and finished replicates, as JSON and NumPy arrays without pickles."""

import io
import json
import os
import time
import uuid
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from .block import Rows
from .fingerprint import fingerprint

FORMAT = 1
_SETTINGS = "study.json"


def _write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def _difference(saved: dict[str, Any], given: dict[str, Any]) -> str | None:
    for key, new in given.items():
        old = saved.get(key)
        if old == new:
            continue
        if not (isinstance(old, dict) and isinstance(new, dict)):
            return f"its {key} setting is {old}, not {new}"
        name = min(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
        what = f"{key.removesuffix('s')} {name!r}"
        if name in old and name in new:
            return f"the {what}, or something that it refers to, has changed"
        return f"it {'also has the' if name in old else 'has no'} {what}"
    return None


class Checkpoint:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder, self._prefix = Path(folder).expanduser(), ""
        self._waiting: list[Rows] = []
        self._opened = self._written = time.monotonic()
        if self.folder.is_file():
            raise ValueError(f"The checkpoint must be a folder, but {self.folder} is a file.")
        self._saved = self._read_settings() if (self.folder / _SETTINGS).exists() else None

    def _read_settings(self) -> dict[str, Any]:
        try:
            saved = json.loads((self.folder / _SETTINGS).read_bytes())
            version, _ = saved["format"], saved["seed"]
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{self.folder / _SETTINGS} is damaged, or is not a study's checkpoint.") from None
        if version != FORMAT:
            raise ValueError(f"The checkpoint {self.folder} has format {version}, and this version reads {FORMAT}.")
        return saved

    @property
    def seed(self) -> int | None:
        return None if self._saved is None else self._saved["seed"]

    def resume(self, settings: dict[str, Any]) -> list[Rows]:
        """The rows saved under these settings. A new folder takes them; one with others is refused."""
        text = json.dumps({"format": FORMAT, **settings}, indent=1, sort_keys=True)
        if self._saved is None:
            self.folder.mkdir(parents=True, exist_ok=True)
            _write_atomically(self.folder / _SETTINGS, text.encode())
        elif difference := _difference(self._saved, settings):
            raise ValueError(f"The checkpoint {self.folder} is from different settings: {difference}.")
        # Files carry a digest of the settings, so that those of another study are never read.
        self._prefix = f"rows-{fingerprint(text)[:12]}"
        return [rows for path in self.folder.glob(f"{self._prefix}-*.npz") if (rows := self._read_rows(path))]

    @staticmethod
    def _read_rows(path: Path) -> Rows | None:
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                rows = Rows(**arrays)
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, TypeError):
            return None  # damaged: its replicates are run again
        return rows._replace(error=rows.error.astype(object), warning=rows.warning.astype(object))

    def add(self, rows: Rows) -> None:
        """Writes grow rarer as the run goes on, which keeps the files few and risks a hundredth of the work."""
        self._waiting.append(rows)
        now = time.monotonic()
        if now - self._written >= min((now - self._opened) / 100, 60):
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            rows, content = Rows.join(self._waiting), io.BytesIO()
            rows = rows._replace(error=rows.error.astype(str), warning=rows.warning.astype(str))
            np.savez_compressed(content, **rows._asdict())
            _write_atomically(self.folder / f"{self._prefix}-{uuid.uuid4().hex[:16]}.npz", content.getvalue())
            self._waiting, self._written = [], time.monotonic()
