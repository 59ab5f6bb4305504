"""The interactive page of routes. Its addresses are all relative, so that it works behind a path prefix."""

from fastapi import APIRouter
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse

from cdlcca_service.web.access import DOCS_FILES

router = APIRouter(include_in_schema=False)


@router.get("/docs")
async def docs_page() -> HTMLResponse:
    """Swagger UI, from this service's own copy of its files."""
    return get_swagger_ui_html(
        openapi_url="./openapi.json",
        title="cdlcca",
        swagger_js_url=f".{DOCS_FILES}/swagger-ui-bundle.js",
        swagger_css_url=f".{DOCS_FILES}/swagger-ui.css",
        swagger_favicon_url=f".{DOCS_FILES}/favicon.png",
        swagger_ui_parameters={"validatorUrl": None},  # or the page would call a validator on the internet
    )
