"""Who may open the page and rule: keys, a proxy's header, `Host`, and requests from other sites."""

import ipaddress

from aiohttp import web

from tonedown.adapters.web import PROXY_HEADERS, authority_of, bearer_token, is_own_host, on_loopback, owner_of
from tonedown.config.setting_types import split_commas
from tonedown.config.settings import Settings
from tonedown.contract.errors import Fatal

_LOCAL_MODERATOR = "local"
_LONGEST_NAME = 256


class Login:
    def __init__(self, settings: Settings) -> None:
        self._keys, self._header, self._public_url = (
            settings.moderators,
            settings.desk_user_header,
            settings.desk_public_url,
        )
        self._proxies = [ipaddress.ip_network(network) for network in split_commas(settings.desk_trusted_proxies)]
        self._open = not (self._keys or self._header)
        if self._open and (self._public_url or not on_loopback(settings.desk_host)):
            advice = "set TONEDOWN_MODERATOR_KEYS, or TONEDOWN_DESK_USER_HEADER behind a proxy that logs people in"
            raise Fatal(f"the desk can be reached from beyond loopback: {advice}")

    def check_host(self, request: web.Request) -> None:
        """Raise a 403 for a name that a stranger may have pointed at this server."""
        if not is_own_host(request.host, self._public_url):
            raise web.HTTPForbidden(text="This Host is unknown: set TONEDOWN_DESK_PUBLIC_URL to the desk's address.")

    def _is_from_a_proxy(self, request: web.Request) -> bool:
        address = ipaddress.ip_address(request.remote or "0.0.0.0")
        return any((getattr(address, "ipv4_mapped", None) or address) in network for network in self._proxies)

    def moderator(self, request: web.Request) -> str:
        """Return the moderator's name, or raise a 401 or a 403. A proxy's login is a cookie, which any site can use."""
        self.check_host(request)
        origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site", "none")
        own_origin = not origin or authority_of(origin) in (request.host.lower(), authority_of(self._public_url))
        if not own_origin or site not in ("same-origin", "none"):
            raise web.HTTPForbidden(text="Only the desk's own page may ask this.")
        if request.method == "POST" and request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="Send application/json.")
        if self._header and (name := request.headers.get(self._header, "").strip()) and self._is_from_a_proxy(request):
            return name.encode(errors="replace").decode()[:_LONGEST_NAME]
        if owner := owner_of(bearer_token(request.headers), self._keys):
            return owner
        if self._open and not any(name in request.headers for name in PROXY_HEADERS):
            return _LOCAL_MODERATOR
        if self._keys:
            raise web.HTTPUnauthorized(text="Sign in with your key.")
        raise web.HTTPForbidden(text="Nobody is logged in: see TONEDOWN_DESK_USER_HEADER and _TRUSTED_PROXIES.")
