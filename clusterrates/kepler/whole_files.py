"""Writing a file so that it appears whole or not at all."""

from pathlib import Path
from uuid import uuid4


def write_whole(path: Path, content: bytes) -> None:
    """Write `content` to `path`. A failure raises OSError, and leaves any older file as it was."""
    # Not tempfile's, whose files only their owner can read: data folders are shared.
    draft = path.parent / f".{uuid4().hex}.part"
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
