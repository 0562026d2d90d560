"""Downloads from HTTP and S3, with a cache, retries and progress."""

import os
from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from shotflow.errors import BadShotError, ShotflowError
from shotflow.files import atomic, digest, sha256
from shotflow.shots.formats import last_part
from shotflow.shots.limits import MAX_DOWNLOAD_BYTES
from shotflow.shots.names import safe_name

Result = TypeVar("Result")
RETRIES = 3
FIRST_PAUSE = 0.5  # seconds
PAUSE_GROWTH = 4
TIMEOUT = 60  # seconds


class NotFoundError(BadShotError):
    """The server has no such file."""


class ForbiddenError(ShotflowError):
    """The server answers 403, as S3 does for a missing key too where listing is not allowed."""


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("SHOTFLOW_CACHE") or user_cache_path("shotflow")).expanduser()


def public(url: str) -> str:
    """A URL without its password or signature, fit for messages and provenance."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _unreachable(url: str, error: BaseException) -> ShotflowError:
    """A lasting failure is not the shot's fault, so it fails the job, which can be run again."""
    return ShotflowError(
        f"cannot fetch {public(url)} ({type(error).__name__}): check the address and the network, "
        "then run again"
    )


def retry(work: Callable[[], Result], url: str, transient: type[Exception]) -> Result:
    """Call `work` again after a `transient` error.

    urllib3's own retries would not do for HTTP, since they do not cover a body that is cut short.
    """
    from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

    retrying = Retrying(
        retry=retry_if_exception_type(transient),
        stop=stop_after_attempt(1 + RETRIES),
        wait=wait_exponential(multiplier=FIRST_PAUSE, exp_base=PAUSE_GROWTH),
        reraise=True,
    )
    try:
        return retrying(work)
    except transient as error:
        raise _unreachable(url, error) from error


@cache
def _session() -> Any:
    import requests

    return requests.Session()


@cache
def _bucket(name: str, endpoint: str | None, anonymous: bool) -> Any:
    from obstore.store import S3Store

    config: Any = {"skip_signature": anonymous}
    if endpoint:
        config["endpoint"] = endpoint
    return S3Store(
        name,
        config=config,
        client_options={"allow_http": True, "timeout": "1h", "read_timeout": f"{TIMEOUT}s"},
        retry_config={
            "max_retries": RETRIES,
            "backoff": {"init_backoff": timedelta(seconds=FIRST_PAUSE), "base": PAUSE_GROWTH},
            "retry_timeout": timedelta(hours=1),
        },
    )


def _refused(url: str, kind: type[ShotflowError] = ShotflowError) -> ShotflowError:
    return kind(f"the server refuses {public(url)}: check the address and your access")


def _save(url: str, size: int, pieces: Iterable[Any], path: Path) -> None:
    from tqdm import tqdm

    bar = tqdm(desc=last_part(url).name, total=size or None, unit="B", unit_scale=True, delay=2)
    with bar, path.open("wb") as file:
        for piece in pieces:
            bar.update(file.write(piece))
            if max(size, file.tell()) > MAX_DOWNLOAD_BYTES:
                raise BadShotError(f"the file passes the limit of {MAX_DOWNLOAD_BYTES >> 30} GiB")


def _from_http(url: str, path: Path) -> None:
    import requests

    def attempt() -> None:
        with _session().get(url, stream=True, timeout=TIMEOUT) as response:
            if response.status_code in (404, 410):
                raise NotFoundError(f"the server has no {public(url)}")
            if response.status_code in (401, 403):
                raise _refused(
                    url, ForbiddenError if response.status_code == 403 else ShotflowError
                )
            response.raise_for_status()
            size = int(response.headers.get("Content-Length", 0))
            _save(url, size, response.iter_content(2**20), path)

    retry(attempt, url, requests.RequestException)


def _from_s3(url: str, path: Path) -> None:
    from obstore import exceptions

    parts = urlsplit(url)
    # With no keys in the environment the client would ask a cloud's metadata service for some.
    anonymous = not os.environ.get("AWS_ACCESS_KEY_ID")
    bucket = _bucket(parts.netloc, os.environ.get("AWS_ENDPOINT_URL"), anonymous)
    try:
        response = bucket.get(parts.path.lstrip("/"))
        _save(url, response.meta["size"], response.stream(2**20), path)
    except FileNotFoundError:
        raise NotFoundError(f"the server has no {url}") from None
    except exceptions.PermissionDeniedError:
        raise _refused(url, ForbiddenError) from None
    except exceptions.UnauthenticatedError:
        raise _refused(url) from None
    except exceptions.BaseError as error:
        raise _unreachable(url, error) from error


def download(url: str, expected: str = "", version: str = "", fresh: bool = False) -> Path:
    """The cached copy of a file, which must have the SHA-256 `expected` if that is given.

    Copies under different `version`s are kept apart.
    """
    getters = {"http": _from_http, "https": _from_http, "s3": _from_s3}
    if (scheme := urlsplit(url).scheme) not in getters:
        raise ShotflowError(f"cannot fetch {public(url)}: use http, https, s3 or mdsplus")
    key = digest(url, expected, version)
    path = cache_folder() / key[:2] / f"{key}-{safe_name(last_part(url).name)}"
    if fresh or not path.exists() or (expected and sha256(path) != expected):
        with atomic(path) as partial:
            getters[scheme](url, partial)
            if expected and (actual := sha256(partial)) != expected:
                raise BadShotError(
                    f"the download has the SHA-256 {actual}, not the sheet's: "
                    "if the file was meant to change, correct the sheet"
                )
    return path
