"""JSON Lines from a file that may still be growing, in bounded memory."""

from __future__ import annotations

import codecs
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec

T = TypeVar("T")

LINE_LIMIT = 32 << 20
TOO_LONG = f"longer than {LINE_LIMIT >> 20} MiB"
_CHUNK = 1 << 18
_SAMPLE = 512
ANY = msgspec.json.Decoder()


def decode(decoder: msgspec.json.Decoder[T], data: bytes | msgspec.Raw) -> T:
    """Raises `ValueError` or `RecursionError`."""
    try:
        return decoder.decode(data)
    except msgspec.ValidationError:
        raise
    except ValueError:
        # JavaScript writes half a surrogate pair when it cuts a string, which msgspec refuses.
        value = json.loads(bytes(data).decode("utf-8-sig", "replace").strip("\0"), strict=False)
        halves = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
        return decoder.decode(halves.decode("utf-16", "replace"))


def try_decode(decoder: msgspec.json.Decoder[T], data: bytes | msgspec.Raw) -> T | None:
    try:
        return decode(decoder, data)
    except (ValueError, RecursionError):
        return None


def cause_of(error: Exception) -> str:
    """Why something could not be decoded, without quoting it."""
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON: {error.msg.removesuffix(' at')} at character {error.pos + 1}"
    if isinstance(error, RecursionError):
        return "nested too deeply"
    return f"not the expected shape: {error}"


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Raises `OSError`, for damaged compression too."""
    with open(path, "rb", _CHUNK) as file:
        if path.suffix != ".zst":
            yield file
            return
        import zstandard

        stream: Any = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        try:
            yield io.BufferedReader(stream, _CHUNK)
        except zstandard.ZstdError as error:
            raise OSError(str(error)) from error


def lines(file: IO[bytes]) -> Iterator[tuple[bytes | None, int, bool]]:
    """Each line (None past the limit), its size, and whether a line feed ends it."""
    while line := file.readline(LINE_LIMIT):
        size, ended = len(line), line[-1] == 10
        if ended or size < LINE_LIMIT:
            yield line, size, ended
            continue
        while line and line[-1] != 10:
            line = file.readline(_CHUNK)
            size += len(line)
        yield None, size, bool(line)


def line_at(path: Path, offset: int) -> bytes:
    with open_bytes(path) as file:
        if file.seekable():
            file.seek(offset)
        else:
            while offset and (passed := file.read(min(offset, _CHUNK))):
                offset -= len(passed)
        return file.readline(LINE_LIMIT)


def backwards(path: Path) -> Iterator[bytes]:
    """The lines from last to first, as far back as the line limit."""
    with open(path, "rb") as file:
        end = position = file.seek(0, io.SEEK_END)
        rest = b""
        while position and end - position < LINE_LIMIT:
            size = min(position, max(_CHUNK, len(rest)))
            position = file.seek(position - size)
            rest, *whole = (file.read(size) + rest).split(b"\n")
            yield from filter(None, reversed(whole))
        yield rest


def fingerprint(file: IO[bytes], offset: int) -> int:
    """A checksum of the bytes before `offset`. It shows whether a file grew or was replaced."""
    size = min(offset, _SAMPLE)
    file.seek(0)
    start = file.read(size)
    file.seek(offset - size)
    return zlib.crc32(file.read(size), zlib.crc32(start))


def encoding_problem(first_line: bytes) -> str:
    """Why none of a file can be read, if that is so."""
    if first_line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "saved as UTF-16: save it as UTF-8"
    return "its lines end in CR alone: save it with LF" if b"}\r{" in first_line else ""
