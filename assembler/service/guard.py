"""Who may talk to the service. Exam items are secret, and any web page can make a browser call localhost."""

import secrets
from collections.abc import Awaitable, Callable

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from assembler.service.settings import Settings

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def refusal(status: int, message: str, **headers: str) -> JSONResponse:
    return JSONResponse({"detail": message.encode(errors="replace").decode()}, status, headers)


def _refused(request: Request, settings: Settings) -> Response | None:
    origin, host = request.headers.get("origin"), request.headers.get("host", "").lower()
    foreign = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
    is_api = request.scope["path"].startswith("/api")
    if foreign or is_api and request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        return refusal(403, "Requests from another site's Origin are refused.")
    given = request.headers.get("authorization", "").encode("latin-1")
    if is_api and settings.token and not secrets.compare_digest(given, f"Bearer {settings.token}".encode()):
        return refusal(
            401, "Send the service's token as 'Authorization: Bearer TOKEN'.", **{"WWW-Authenticate": "Bearer"}
        )
    length = request.headers.get("content-length", "")
    if length.isdecimal() and float(length) > settings.max_upload_mb * 1e6:
        return refusal(413, f"The upload is larger than the service's limit of {settings.max_upload_mb:g} MB.")
    return None


def guard(app: FastAPI, settings: Settings) -> None:
    """Middleware that is added later runs earlier."""
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=int(settings.max_upload_mb * 1e6))

    @app.middleware("http")
    async def check(request: Request, onward: Callable[[Request], Awaitable[Response]]) -> Response:
        response = _refused(request, settings) or await onward(request)
        response.headers.update(_HEADERS)
        return response

    own = f"[{settings.host}]" if ":" in settings.host else settings.host
    hosts = ["localhost", "127.0.0.1", "[::1]", own, *settings.allowed_hosts]
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)
