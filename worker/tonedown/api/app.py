"""The application: the routes behind their guard, the probes, the page and the description."""

import base64
import hashlib
import html
import re
from importlib import metadata
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import TypeAdapter

from tonedown.api import moderations, native, perspective
from tonedown.api.endpoints import JSON, Endpoints, error_response
from tonedown.api.errors import ApiError
from tonedown.api.service import Service
from tonedown.config.settings import Settings
from tonedown.contract.errors import TryAgain
from tonedown.contract.messages import MOST_ALTERNATIVES

ROUTES = [*native.ROUTES, *moderations.ROUTES, *perspective.ROUTES]


def _complete_openapi(app: FastAPI) -> None:
    """Add the routes' types, which FastAPI cannot see because each route parses its own body."""
    adapters = [
        ((route.path, side), "validation", TypeAdapter[Any](body_type))
        for route in ROUTES
        for side, body_type in (("request", route.request_type), ("response", route.response_type))
    ]
    schemas, shared = TypeAdapter.json_schemas(adapters, ref_template="#/components/schemas/{model}")  # type: ignore[arg-type]
    description = app.openapi()
    description["components"] = {
        "schemas": shared["$defs"],
        "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
    }
    for route in ROUTES:
        request, response = (
            {JSON: {"schema": schemas[(route.path, side), "validation"]}} for side in ("request", "response")
        )
        operation = description["paths"][route.path]["post"]
        operation |= {"requestBody": {"required": True, "content": request}, "security": [{"key": []}, {}]}
        operation["responses"] = {
            "200": {"description": "The answer", "content": response},
            "default": {"description": "An error"},
        }
    switches = [{"name": n, "in": "query", "schema": {"type": "boolean"}} for n in ("rewrite", "record", "describe")]
    count = {"type": "integer", "minimum": 0, "maximum": MOST_ALTERNATIVES}
    alternatives = {"name": "alternatives", "in": "query", "schema": count}
    description["paths"]["/v1/check"]["post"]["parameters"] = [*switches, alternatives]


def _page(service: Service) -> tuple[str, dict[str, str]]:
    """Return the page's HTML, and the headers that let it run no script but its own."""
    text = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    script = hashlib.sha256("".join(re.findall(r"(?s)<script>(.*?)</script>", text)).encode()).digest()
    sources = f"script-src 'sha256-{base64.b64encode(script).decode()}'; style-src 'unsafe-inline'; img-src data:"
    headers = {"Content-Security-Policy": f"default-src 'none'; connect-src 'self'; frame-ancestors 'none'; {sources}"}
    text = text.replace('data-path="text"', f'data-path="{html.escape(service.settings.text_paths[0])}"')
    return text.replace('id="help" href=""', f'id="help" href="{html.escape(service.settings.help_url)}"'), headers


def _public_url(request: Request, settings: Settings) -> str:
    """Return the address at which clients reach this server, with a slash at its end."""
    if settings.api_public_url:
        return f"{settings.api_public_url.rstrip('/')}/"
    if request.headers.get("x-forwarded-proto", "").startswith("https"):  # whoever says so, https does no harm
        return str(request.base_url.replace(scheme="https"))
    return str(request.base_url)


def create_app(service: Service) -> FastAPI:
    guard = service.guard
    # A trace would hold the address, and with it a key.
    no_telemetry: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)
    app = FastAPI(
        title="Tonedown", version=metadata.version("tonedown"), docs_url=None, redoc_url=None, telemetry=no_telemetry
    )
    if guard.origins:
        app.add_middleware(CORSMiddleware, allow_origins=guard.origins, allow_methods=["POST"], allow_headers=["*"])
    endpoints = Endpoints(service)
    for route in ROUTES:
        app.post(route.path, name=route.handler.__name__, description=route.handler.__doc__)(endpoints.for_route(route))
    app.post(perspective.BATCH_PATH, include_in_schema=False)(endpoints.batch)

    content, headers = _page(service)

    @app.exception_handler(ApiError)
    async def on_error(_: Request, error: ApiError) -> Response:
        return error_response(error, native.error_body)

    @app.get("/", include_in_schema=False)
    async def page(request: Request) -> Response:
        guard.check_site(request)
        return HTMLResponse(content, 200, headers)

    @app.get("/$discovery/rest")
    async def discovery(request: Request) -> dict[str, Any]:
        """Return the discovery document, from which Google's clients build their methods."""
        guard.check_site(request)
        return perspective.discovery(_public_url(request, service.settings))

    @app.get("/healthz", response_class=PlainTextResponse)
    async def healthz() -> str:
        return "ok\n"

    @app.get("/readyz", response_class=PlainTextResponse)
    async def readyz() -> Response:
        try:
            await service.source.pick()
        except TryAgain:
            return PlainTextResponse("the models do not answer\n", 503)
        return PlainTextResponse("ok\n")

    @app.get("/metrics", response_class=PlainTextResponse)
    async def scrape() -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    _complete_openapi(app)
    return app
