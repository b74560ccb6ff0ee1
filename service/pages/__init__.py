"""The workbench. These files hold no data: their scripts ask the verbs' routes, with the user's token."""

import base64
import hashlib
import re
from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

from service.outputs.report import page

_FOLDER = Path(__file__).parent
_TYPES = {".js": "text/javascript", ".mjs": "text/javascript", ".css": "text/css", ".woff2": "font/woff2"}
_STATIC = {path.relative_to(_FOLDER).as_posix(): path for path in _FOLDER.rglob("*") if path.suffix in _TYPES}
_STATIC["base.css"] = page.FOLDER / "base.css"
# A browser must ask again after an upgrade, or it would mix old and new scripts.
_HEADERS = {"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"}

router = APIRouter(include_in_schema=False)


@router.get("/")
def index() -> FileResponse:
    path = _FOLDER / "index.html"
    [imports] = re.findall(r'(?s)<script type="importmap">(.*?)</script>', path.read_text(encoding="utf-8"))
    digest = base64.b64encode(hashlib.sha256(imports.encode()).digest()).decode()
    # A report's frame inherits this policy, so it must admit the report's scripts and styles too.
    policy = (
        f"default-src 'none'; script-src 'self' 'sha256-{digest}' {page.script_hashes()}; "
        "style-src 'self' 'unsafe-inline'; font-src 'self'; img-src data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return FileResponse(path, headers=_HEADERS | {"Content-Security-Policy": policy})


@router.get("/static/{name:path}")
def static(name: str) -> FileResponse:
    if not (path := _STATIC.get(name)):
        raise HTTPException(404)
    return FileResponse(path, headers=_HEADERS, media_type=_TYPES[path.suffix])
