"""NCBI's file server or a mirror of it: one download at a time, retried, resumed and checked."""

import hashlib
import os
import ssl
import time
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urlsplit
from urllib.request import Request, url2pathname, urlopen

from tqdm import tqdm

from metashard.errors import MetashardError, warn
from metashard.files import PARTIAL_SUFFIX
from metashard.paths import absolute
from metashard.version import __version__

NCBI = "https://ftp.ncbi.nlm.nih.gov"
REQUEST_GAP = 0.34  # seconds; NCBI allows three requests a second
TIMEOUT = 30  # seconds without a byte
# Seconds between tries that get no further. A busy server is given five minutes. A wrong file, or a server that has
# never answered, is not likely to mend.
LONG_WAITS = (1, 2, 4, 8, 15, 30, 60, 60, 60, 60)
SHORT_WAITS = (1, 2)
MAX_RETRY_AFTER = 120
_QUIET_WAIT = 4  # seconds; the user is told of longer ones
_BLOCK_BYTES = 1 << 16
_WORTH_RETRYING = (408, 416, 429, 500, 502, 503, 504)


class NotOnServerError(MetashardError):
    pass


class UnreachableError(MetashardError):
    """The server has not answered a single request."""


class _PassingError(Exception):
    """A fault that another try may not have."""


class _WrongFileError(_PassingError):
    pass


def md5_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def address_of(mirror: str | None) -> str:
    """The URL of the server to ask. `mirror` is a URL or a folder."""
    mirror = mirror or os.environ.get("METASHARD_MIRROR") or NCBI
    if urlsplit(mirror).scheme in ("http", "https", "ftp", "file"):
        return mirror.rstrip("/")
    return absolute(mirror).as_uri()


class Server:
    def __init__(self, address: str, scratch: Path) -> None:
        """`address` is from `address_of`. Unfinished downloads wait in `scratch`."""
        self.address, self.scratch = address, scratch
        self._not_before = 0.0
        self._has_answered = False
        self._versions: dict[str, str] = {}  # by path: when the file that is being downloaded was last changed

    def get(self, path: str, md5: str | None = None) -> Path:
        """The file, in the scratch folder. Only with its MD5 is it safe to go on from an earlier command's part."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        partial = self.scratch / f"{path.rpartition('/')[2]}.{md5 or 'unchecked'}{PARTIAL_SUFFIX}"
        if not md5:
            partial.unlink(missing_ok=True)
        elif partial.exists() and md5_of(partial) == md5:
            return partial
        furthest, failures = 0, 0  # bytes, and the tries since it got so far
        while True:
            try:
                self._append(path, partial)
                if md5 and md5_of(partial) != md5:
                    partial.unlink()
                    raise _WrongFileError("its MD5 is not the listed one")
                return partial
            except _PassingError as error:
                if _size_of(partial) > furthest:
                    furthest, failures = _size_of(partial), 0
                self._wait_or_give_up(path, error, failures)
                failures += 1

    def text(self, path: str) -> str:
        file = self.get(path)
        text = file.read_text(errors="replace")
        file.unlink()
        return text

    def size(self, path: str) -> int:
        """0 if the server does not say."""
        try:
            with self._open(path, "HEAD") as response:
                return _length_of(response)
        except _PassingError:
            return 0

    def _wait_or_give_up(self, path: str, error: _PassingError, failures: int) -> None:
        waits = LONG_WAITS if self._has_answered and not isinstance(error, _WrongFileError) else SHORT_WAITS
        if failures < len(waits):
            if waits[failures] > _QUIET_WAIT:
                warn(f"{self.address}/{path}: {error}; trying again in {waits[failures]} s")
            time.sleep(waits[failures])
        elif self._has_answered:
            raise MetashardError(
                f"{self.address}/{path}: {error}, after {failures + 1} tries; run the same command again later"
            ) from None
        else:
            raise UnreachableError(
                f"{self.address}: {error}. There is no network, or the server is down. "
                "Check the connection and https_proxy, or name a copy of the server in METASHARD_MIRROR"
            ) from None

    def _append(self, path: str, partial: Path) -> None:
        held = _size_of(partial)
        try:
            response = self._open(path, "GET", held)
        except _PassingError as error:
            if isinstance(error.__cause__, HTTPError) and error.__cause__.code == 416:  # the part is too long
                partial.unlink()
            raise
        if response.status != 206:  # a server may send the whole file again
            held = 0
        self._versions[path] = response.headers.get("Last-Modified", "")
        total = held + _length_of(response) if _length_of(response) else None
        name = path.rpartition("/")[2]
        bar = tqdm(desc=name, total=total, initial=held, unit="B", unit_scale=True, leave=False, disable=None)
        with response, bar, partial.open("ab" if held else "wb") as file:
            for block in iter(lambda: _read(response), b""):
                bar.update(file.write(block))
        if _size_of(partial) < (total or self.size(path)):
            raise _PassingError("the download was cut off")

    def _open(self, path: str, method: str, start: int = 0) -> HTTPResponse:
        url = f"{self.address}/{quote(path)}"
        if not url.startswith("file:"):
            time.sleep(max(self._not_before - time.monotonic(), 0))
        self._not_before = time.monotonic() + REQUEST_GAP
        headers = {"User-Agent": f"metashard/{__version__}"}
        if start:
            headers["Range"] = f"bytes={start}-"
        if start and self._versions.get(path):  # so that two versions of a file are never joined
            headers["If-Range"] = self._versions[path]
        try:
            response = urlopen(Request(url, headers=headers, method=method), timeout=TIMEOUT)
        except HTTPError as error:
            error.close()
            self._has_answered = True
            raise self._refusal(url, error) from error
        except (OSError, HTTPException) as error:
            raise self._failure(url, error.reason if isinstance(error, URLError) else error) from None
        self._has_answered = True
        return response

    def _refusal(self, url: str, error: HTTPError) -> Exception:
        pause = error.headers.get("Retry-After", "")
        if pause.isdecimal():
            self._not_before += min(int(pause), MAX_RETRY_AFTER)
        answer = f"the server answered {error.code} {error.reason}"
        if error.code in _WORTH_RETRYING:
            return _PassingError(answer)
        if error.code == 404:
            return NotOnServerError(f"{url}: {answer}; check the mirror")
        return MetashardError(f"{url}: {answer}; check the mirror, and whether a proxy or firewall lets you through")

    def _failure(self, url: str, cause: object) -> Exception:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return MetashardError(
                f"{self.address}: its certificate is not trusted ({cause.verify_message}). Check this machine's date. "
                "Behind a proxy that inspects traffic, set SSL_CERT_FILE to your organisation's certificate"
            )
        if isinstance(cause, ssl.SSLError) and cause.reason == "WRONG_VERSION_NUMBER":
            return MetashardError(f"{self.address}: does not speak https; check the mirror's address and https_proxy")
        if not url.startswith("file:"):
            return _PassingError(f"no answer ({cause})")
        if not isinstance(cause, FileNotFoundError):
            return MetashardError(f"{url}: {cause}; check the mirror")
        if Path(url2pathname(urlsplit(self.address).path)).is_dir():
            return NotOnServerError(f"{url}: no such file; check the mirror")
        return UnreachableError(f"{self.address}: no such folder. A mirror is a folder, or starts with https://")


def _size_of(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _length_of(response: HTTPResponse) -> int:
    length = response.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else 0


def _read(response: HTTPResponse) -> bytes:
    """Apart from the writing, so that a full disk is not taken for a fault of the network."""
    try:
        return response.read1(_BLOCK_BYTES)
    except (OSError, HTTPException) as error:
        raise _PassingError(f"the download stopped ({error})") from None
