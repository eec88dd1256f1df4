"""A ZIP archive that is read a member at a time, within limits, and copied with some members changed."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import BinaryIO, TypeAlias

from evertag.errors import EvertagError, cause_of
from evertag.files import limits

Content: TypeAlias = bytes | Iterable[bytes]

_CHUNK = 1 << 16
_ENCRYPTED = 0x1
# Python unpacks the other methods a whole block at a time, however large that turns out to be.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# A changed member may grow, and whether it needs the long form of sizes must be said before it is written.
_LARGE_MEMBER = zipfile.ZIP64_LIMIT // 2
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


class Archive:
    """The members of a ZIP archive in a seekable stream, which the caller keeps open.

    The limits are checked on the sizes that the archive states, and no member is unpacked beyond its stated size.
    `inflation` is the factor by which the archive's own bytes grew, if it was unpacked from another.
    """

    def __init__(self, stream: BinaryIO, place: str, inflation: float = 1.0) -> None:
        self._place = place
        with self._explaining():
            n_packed = stream.seek(0, io.SEEK_END)
            self._zip = zipfile.ZipFile(stream)
        members = [member for member in self._zip.infolist() if not member.filename.endswith("/")]
        limits.check(len(members), limits.MAX_ARCHIVE_MEMBERS, "files", place, "Unpack it first.")
        limits.check_inflation(n_packed, sum(member.file_size for member in members), place, inflation)
        self._members = {member.filename: member for member in members}
        if len(self._members) < len(members):
            raise EvertagError(f"{place}: is damaged, since two of its parts have one name. Save it again.")
        if any(member.flag_bits & _ENCRYPTED for member in members):
            raise EvertagError(f"{place}: is encrypted. Save it again, without a password.")
        if any(member.compress_type not in _BOUNDED_METHODS for member in members):
            raise EvertagError(f"{place}: is packed by another method than Deflate. Unpack it first.")

    @property
    def names(self) -> list[str]:
        return list(self._members)

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def size(self, name: str) -> int:
        return self._find(name).file_size

    def inflation(self, name: str) -> float:
        return max(self.size(name) / max(self._find(name).compress_size, 1), 1.0)

    def chunks(self, name: str) -> Iterator[bytes]:
        with self._explaining(), self._zip.open(self._find(name)) as stream:
            while chunk := stream.read(_CHUNK):
                yield chunk

    def read(self, name: str, limit: int = limits.MAX_UNPACKED_BYTES) -> bytes:
        limits.check(self.size(name), limit, "bytes in one part, unpacked", self._place)
        return b"".join(self.chunks(name))

    def copy(self, out: BinaryIO, changed: Mapping[str, Content | None]) -> None:
        """Write the members in their order. Those in `changed` get that content, or are left out for None.

        Names that are new come last. Comments and extra fields, which can hold a user's name, are not copied.
        """
        with zipfile.ZipFile(out, "w") as copy:
            for name in {**self._members, **changed}:
                content = changed[name] if name in changed else self.chunks(name)
                if content is not None:
                    write_member(copy, name, content, like=self._members.get(name))

    def _find(self, name: str) -> zipfile.ZipInfo:
        if name not in self._members:
            raise EvertagError(f"{self._place}: is damaged, since its part {name} is missing. Save it again.")
        return self._members[name]

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise EvertagError(f"{self._place}: is damaged ({cause_of(error)}). Copy or save it again.") from None


def write_member(archive: zipfile.ZipFile, name: str, content: Content, like: zipfile.ZipInfo | None = None) -> None:
    """Add a member, with the date and the method of `like`."""
    member = zipfile.ZipInfo(name, like.date_time) if like else zipfile.ZipInfo(name)
    member.compress_type = like.compress_type if like else zipfile.ZIP_DEFLATED
    with archive.open(member, "w", force_zip64=like is not None and like.file_size > _LARGE_MEMBER) as stream:
        for chunk in [content] if isinstance(content, bytes) else content:
            stream.write(chunk)
