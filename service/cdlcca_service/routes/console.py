"""The console's files. They hold no data, and so need no key."""

from functools import cache
from hashlib import blake2s
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response

from cdlcca_service.web.access import CONSOLE_FILES

router = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).parents[1] / "console"
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # with no policy allowed, no text can ever be parsed as HTML
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # so that an upgrade never mixes old modules with new
}


@router.api_route("/", methods=["GET", "HEAD"])
async def console_page(request: Request) -> Response:
    """Serves the console's page."""
    return _reply("index.html", request)


@router.api_route(CONSOLE_FILES + "/{name:path}", methods=["GET", "HEAD"])
async def console_file(name: str, request: Request) -> Response:
    """Serves one of the console's scripts, styles or images."""
    if name not in _files():
        raise HTTPException(404)
    return _reply(name, request)


def _reply(name: str, request: Request) -> Response:
    content = _files()[name]
    headers = _HEADERS | {"ETag": f'"{blake2s(content, digest_size=8).hexdigest()}"'}
    if request.headers.get("If-None-Match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[Path(name).suffix])


@cache
def _files() -> dict[str, bytes]:
    """Read once, so that no request's path ever reaches the disk."""
    paths = (path for path in _FOLDER.rglob("*") if path.suffix in _MEDIA_TYPES)
    return {path.relative_to(_FOLDER).as_posix(): path.read_bytes() for path in paths}
