"""What the HTTP API and the desk both check of a request: its key and its `Host`."""

import contextlib
import hashlib
import hmac
import ipaddress
import re
from collections.abc import Mapping

PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")


def _digest(key: str) -> bytes:
    """Return a digest of fixed length, so that the time to compare two keys reveals nothing."""
    return hashlib.sha256(key.encode(errors="replace")).digest()


def owner_of(offered: str | None, owners: Mapping[str, str]) -> str | None:
    """Return the owner of the offered key, or None. `owners` is by key."""
    matches = [owner for key, owner in owners.items() if hmac.compare_digest(_digest(offered or ""), _digest(key))]
    return matches[0] if matches else None


def bearer_token(headers: Mapping[str, str]) -> str | None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def on_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def address(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def authority_of(url: str | None) -> str | None:
    """Return the host and the port in an address."""
    return url.partition("://")[2].partition("/")[0].lower() if url else None


def _hostname(authority: str) -> str:
    return re.sub(r":\d*$", "", authority).strip("[]").lower()


def is_own_host(host: str, public_url: str | None) -> bool:
    """Return whether a `Host` is the server's public one, or is beyond the reach of a stranger's DNS."""
    with contextlib.suppress(ValueError):
        ipaddress.ip_address(_hostname(host))
        return True
    public = _hostname(authority_of(public_url) or "")
    return _hostname(host) in ("", "localhost", public) or _hostname(host).endswith(".localhost")
