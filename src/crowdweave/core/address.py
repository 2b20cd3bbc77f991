"""The address of a Label Studio project, which may stand where a file does."""

import ipaddress
import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from crowdweave.core.errors import CrowdweaveError

EXAMPLE = "http://localhost:8080/projects/7"
_WEB = re.compile(r"\s*https?://", re.IGNORECASE)
# A `Path` keeps one of the two slashes.
_STORED = re.compile(r"(?:s3a?|gs|gcs|az|abfss?):/", re.IGNORECASE)
_PROJECT = re.compile(r"(.*?)(?:/api)?/projects/([0-9]{1,18})(?:/.*)?")
_PORTS = {"http": 80, "https": 443}


class Address(NamedTuple):
    server: str
    """With any path under which Label Studio is served, and no last slash."""
    project: int

    def __str__(self) -> str:
        return f"{self.server}/projects/{self.project}"

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.server).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    @property
    def is_encrypted(self) -> bool:
        return self.server.startswith("https:")


def is_address(given: object) -> bool:
    return isinstance(given, str) and bool(_WEB.match(given))


def is_stored(given: object) -> bool:
    """Say whether this is an address in object storage, which only a cluster reads and writes."""
    return isinstance(given, str | os.PathLike) and bool(_STORED.match(str(given)))


def address_of(given: object) -> Address:
    """Read an address as a browser shows it. No message repeats it, since it may hold a secret."""
    fix = f"Open the project in a browser and copy its address, such as {EXAMPLE}"
    if not (is_address(given) and origin_of(text := str(given).strip())):
        raise CrowdweaveError(f"That is not the address of a Label Studio project. {fix}.")
    parts = urlsplit(text)
    if "@" in parts.netloc:
        raise CrowdweaveError(
            "The address holds a user's name or password. Leave that out, and put your token in the "
            "environment variable LABEL_STUDIO_API_KEY."
        )
    if not (match := _PROJECT.fullmatch(parts.path)):
        raise CrowdweaveError(
            f"The address on {parts.hostname} names no Label Studio project. {fix}. Download any other data "
            "to a file first."
        )
    return Address(f"{parts.scheme}://{parts.netloc.lower()}{match[1].rstrip('/')}", int(match[2]))


def origin_of(address: str) -> tuple[str, str, int] | None:
    """Give the scheme, the host and the port, or None if they cannot be read."""
    try:
        parts = urlsplit(address.strip())
        return (parts.scheme, parts.hostname, parts.port or _PORTS[parts.scheme]) if parts.hostname else None
    except (ValueError, KeyError):
        return None


def name_of_source(given: str | os.PathLike[str]) -> str:
    """Name a file without its folder, or a project without the rest of its address."""
    return str(address_of(given)) if is_address(given) else Path(given).absolute().name
