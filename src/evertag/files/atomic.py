"""Write a file so that a kill leaves the old one or the new."""

from pathlib import Path

from evertag.errors import EvertagError


def write_file(path: Path, content: str | bytes) -> None:
    """Write aside and rename, so that a kill leaves the old file or the new one."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        partial.replace(path)
    except OSError as error:
        raise EvertagError(f"{path}: cannot write it ({error}). Free space, or choose another --out.") from error
