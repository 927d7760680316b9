"""Output folders that never overwrite the user's own files."""

from collections.abc import Iterable
from pathlib import Path

from mmshadow.errors import InputError

MARKER = ".mmshadow"


def claim_folder(out: Path, entries: Iterable[str], inputs: Iterable[Path] = ()) -> None:
    """Allow writing these files and subfolders of `out`, if they are new or an earlier run's."""
    marker, entries = out / MARKER, set(entries)
    ours = set(marker.read_text().splitlines()) if marker.is_file() else set()
    sources = [path.resolve() for path in inputs]
    for entry in entries:
        target = out / entry
        if any(source.is_relative_to(target.resolve()) for source in sources):
            raise InputError(f"{target}: holds the input; choose another --out")
        in_use = any(target.iterdir()) if target.is_dir() else target.exists()
        if in_use and entry not in ours:
            raise InputError(f"{target}: was not written by mmshadow; choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    marker.write_text("".join(f"{entry}\n" for entry in sorted(ours | entries)))
