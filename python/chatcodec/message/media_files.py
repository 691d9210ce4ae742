"""The type of media, and the guarded reading of files that parts refer to."""

import os

StrPath = str | os.PathLike[str]

_SIGNATURES = (
    (0, b"\x89PNG\r\n\x1a\n", "image/png"),
    (0, b"\xff\xd8\xff", "image/jpeg"),
    (0, b"GIF87a", "image/gif"),
    (0, b"GIF89a", "image/gif"),
    (8, b"WEBP", "image/webp"),
    (4, b"ftypheic", "image/heic"),
    (4, b"ftypavif", "image/avif"),
    (0, b"%PDF-", "application/pdf"),
    (8, b"WAVE", "audio/wav"),
    (0, b"ID3", "audio/mpeg"),
    (0, b"\xff\xfb", "audio/mpeg"),
    (0, b"fLaC", "audio/flac"),
    (0, b"OggS", "audio/ogg"),
    (4, b"ftypM4A", "audio/mp4"),
    (4, b"ftypqt", "video/quicktime"),
    (4, b"ftyp", "video/mp4"),
    (0, b"\x1a\x45\xdf\xa3", "video/webm"),
)
# Python's table lacks these in some versions, or names them as providers do not.
_BY_SUFFIX = {".webp": "image/webp", ".md": "text/markdown", ".wav": "audio/wav"}


def guess_mime_type(data: bytes | None = None, name: str | None = None) -> str | None:
    """The type that the first bytes show, else the one that the name suggests."""
    for offset, signature, mime_type in _SIGNATURES if data else ():
        if data is not None and data.startswith(signature, offset):
            return mime_type
    if not name:
        return None
    import mimetypes

    suffix = os.path.splitext(name)[1].lower()
    return _BY_SUFFIX.get(suffix) or mimetypes.guess_type(f"file{suffix}")[0]


def read_inside(path: str, file_root: StrPath | None) -> bytes:
    """Read a file that a message names, if it lies inside `file_root`.

    A loaded history is untrusted: without the guard it could have any local file sent out.
    Raises `OSError`, and `PermissionError` when the guard refuses.
    """
    if file_root is None:
        raise PermissionError("a part that refers to a path is read only when file_root is given")
    root = os.path.realpath(file_root)
    # To resolve a path on another host's share, Windows would log in there.
    drive, own_drive = (os.path.normcase(os.path.splitdrive(each)[0]) for each in (path, root))
    if drive.startswith("\\") and drive != own_drive:
        raise PermissionError("a part refers to a path outside file_root")
    try:
        target = os.path.realpath(os.path.join(root, path))
        inside = os.path.commonpath([root, target]) == root
    except ValueError:
        inside = False
    if not inside:
        raise PermissionError("a part refers to a path outside file_root")
    if not os.path.isfile(target):
        raise FileNotFoundError("a part refers to a path that is not a file")
    with open(target, "rb") as file:
        return file.read()
