"""The checks on who may call, and who may change an outcome: keys, `Host` and `Origin`."""

from fastapi import Request

from tonedown.adapters import web
from tonedown.api.errors import ApiError
from tonedown.config.setting_types import split_commas
from tonedown.config.settings import Settings
from tonedown.contract.errors import Fatal


def _offered(request: Request) -> list[str | None]:
    return [request.query_params.get("key"), request.headers.get("x-goog-api-key"), web.bearer_token(request.headers)]


class Guard:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._on_loopback = settings, web.on_loopback(settings.api_host)
        self._trusted = dict.fromkeys(split_commas(settings.api_server_keys), "") | settings.moderators
        self._keys = dict.fromkeys(split_commas(settings.api_keys), "")
        self._needs_key = bool(self._keys) or (bool(self._trusted) and not self._is_open)
        self.origins = [origin.rstrip("/") for origin in split_commas(settings.api_origins)]
        if not (self._needs_key or self._is_open):
            advice = "set TONEDOWN_API_KEYS, or TONEDOWN_API_ALLOW_ANONYMOUS=true if anyone there may call"
            raise Fatal(f"TONEDOWN_API_HOST is beyond loopback: {advice}")
        if self._keys.keys() & self._trusted.keys():
            raise Fatal("a key in TONEDOWN_API_KEYS may reach authors, so it cannot be a server's or a moderator's too")
        if settings.api_record and not (self._trusted or self._is_private):
            raise Fatal("TONEDOWN_API_RECORD records only for a server's key here: set TONEDOWN_API_SERVER_KEYS")

    @property
    def _is_open(self) -> bool:
        return self._on_loopback or self._settings.api_allow_anonymous

    @property
    def _is_private(self) -> bool:
        """Return whether the server has no keys of its own, and only programs on its own host can reach it."""
        settings = self._settings
        return self._on_loopback and not (self._keys or settings.api_server_keys or settings.api_public_url)

    def check_site(self, request: Request) -> None:
        """Raise a 403 if a stranger's page may have sent this request. Where keys are needed, those keep it out.

        Such a page can post to another origin, and by pointing its own name at this server (DNS rebinding) it can read
        the answers too. Beyond loopback, programs call by any name, so `Host` is checked only for pages.
        """
        if self._needs_key:
            return
        origin, host = request.headers.get("origin"), request.headers.get("host", "")
        from_unlisted_page, public_url = origin and not {origin, "*"} & set(self.origins), self._settings.api_public_url
        if not web.is_own_host(host, public_url) and (self._on_loopback or from_unlisted_page):
            raise ApiError(403, "host_not_listed", "this Host is unknown: behind a proxy, set TONEDOWN_API_PUBLIC_URL")
        if from_unlisted_page and web.authority_of(origin) not in (host.lower(), web.authority_of(public_url)):
            raise ApiError(403, "origin_not_listed", "this origin is not in TONEDOWN_API_ORIGINS")

    def check_key(self, request: Request) -> None:
        """Raise a 401 if a key is needed and the request has none."""
        owners = self._keys | self._trusted
        if self._needs_key and all(web.owner_of(offer, owners) is None for offer in _offered(request)):
            raise ApiError(401, "invalid_api_key", "give a valid key, as a bearer token or as ?key=")

    def trusted_as(self, request: Request) -> str | None:
        """Return the name for a moderator's key, an empty one for a server's, and None for any other request."""
        owners = (web.owner_of(offer, self._trusted) for offer in _offered(request))
        return next((owner for owner in owners if owner is not None), None)

    def may_be_an_author(self, request: Request) -> bool:
        """Return whether it is untrusted, and either comes from a browser or lacks a key that servers here have."""
        return self.trusted_as(request) is None and bool("origin" in request.headers or self._settings.api_server_keys)

    def records(self, request: Request) -> bool:
        """Return whether the request's verdicts are to be recorded. Raises a 403 if it asks for that, and may not."""
        asked, trusted = boolean(request, "record", None), self.trusted_as(request) is not None
        local_program = self._is_private and not any(name in request.headers for name in ("origin", *web.PROXY_HEADERS))
        by_default = self._settings.api_record and (trusted or local_program)
        if asked and not (trusted or by_default):
            raise ApiError(403, "key_cannot_record", "only a key in TONEDOWN_API_SERVER_KEYS may record a verdict")
        return by_default if asked is None else asked


def boolean(request: Request, name: str, default: bool | None) -> bool | None:
    """Return a parameter of the query, or raise a 400."""
    if (given := request.query_params.get(name)) is None:
        return default
    if given.lower() not in ("true", "1", "false", "0"):
        raise ApiError(400, "invalid_request", f"{name}: must be true or false")
    return given.lower() in ("true", "1")
