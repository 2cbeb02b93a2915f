"""The review's web server. It listens on loopback, answers only its own page, and serves only the study's pictures."""

import json
import logging
import secrets
import socket
from collections.abc import Callable, Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import waitress
from flask import Blueprint, Flask, Response, abort, redirect, request

from .. import report
from ..errors import InputError
from ..results import RELIABLE
from .edit import Edit, OutOfDate
from .exporting import CHOICES, Exists, export, path_in_folder
from .exporting_parts import export_parts
from .folder import check_inside
from .masks import GRID_SIDE, region_at
from .placer import Placer
from .store import as_json
from .study import NotSaved, Study
from .tiles import OVERVIEW_SIDE, TILE_SIDE, TileCache
from .watching import keep_watching

# Stated here since Python asks the system, and some Windows machines call scripts plain text.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

# An edit of 10,000 landmarks with long names.
MAX_REQUEST_BYTES = 8 * 2**20
# A browser makes six requests at a time, and saving an edit must not wait for them.
THREADS = 8

STATUSES = {InputError: 400, Exists: 409, NotSaved: 503}


def serve(study: Study, announce: Callable[[str, str], None], port: int = 0, **exporting: Any) -> None:
    """Run until interrupted, then close the study.

    `announce` gets the page's address, and another that leads there once only: other users of the machine can read
    the command line of a browser. `exporting` holds keywords for `export`.
    """
    with Placer(study).in_background():
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise InputError(f"Port {port} cannot be used ({error.strerror}); choose another with --port.") from error
        port, token, ticket = listener.getsockname()[1], secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # requests that wait their turn are no news
        server = waitress.create_server(
            create_app(study, port, token, [ticket], **exporting),
            sockets=[listener],
            threads=THREADS,
            max_request_body_size=MAX_REQUEST_BYTES,
            outbuf_overflow=2**26,  # or pictures would pass through temporary files
        )
        keep_watching(study)
        announce(*(f"http://127.0.0.1:{port}/{key}/" for key in (token, ticket)))
        server.run()


def create_app(study: Study, port: int, token: str, tickets: Sequence[str] = (), **exporting: Any) -> Flask:
    """Every address starts with the token. A cookie would also be sent to whatever else listens on this machine."""
    app, unused = Flask(__name__, static_folder=None), dict.fromkeys(tickets, True)
    hosts = [f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")]

    @app.before_request
    def admit() -> Any:
        host, key = request.headers.get("Host"), request.path.split("/")[1]
        if host in hosts and request.headers.get("Origin") in (None, f"http://{host}"):
            if secrets.compare_digest(key.encode(), token.encode()):
                return None
            if unused.pop(key, False):
                return redirect(f"/{token}/")
        return Response("Open the whole address that jetgraph review printed.", 403, mimetype="text/plain")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    for kind, status in STATUSES.items():
        app.register_error_handler(kind, partial(_refusal, status=status))
    for routes in _page_routes(), _study_routes(study, exporting), _picture_routes(study):
        app.register_blueprint(routes, url_prefix=f"/{token}")
    return app


def _reply(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value, default=as_json, separators=(",", ":")), status, mimetype="application/json")


def _refusal(error: Exception | str, status: int) -> Response:
    return _reply({"error": str(error)}, status)


def _page_routes() -> Blueprint:
    routes = Blueprint("page", __name__)
    assets = {file.name: file for file in files(__package__).joinpath("page").iterdir()}
    assets["filter.js"] = files(report).joinpath("templates", "filter.js")

    @routes.get("/")
    @routes.get("/<name>")
    def asset(name: str = "index.html") -> Response:
        if name not in assets or Path(name).suffix not in MEDIA_TYPES:
            abort(404)
        return Response(assets[name].read_bytes(), mimetype=MEDIA_TYPES[Path(name).suffix])

    @routes.get("/constants.js")
    def constants() -> Response:
        values = {"OVERVIEW_SIDE": OVERVIEW_SIDE, "TILE_SIDE": TILE_SIDE, "RELIABLE": RELIABLE, "FORMATS": CHOICES}
        values["GRID_SIDE"] = GRID_SIDE
        lines = (f"export const {name} = {json.dumps(value)};\n" for name, value in values.items())
        return Response("".join(lines), mimetype=MEDIA_TYPES[".js"])

    return routes


def _study_routes(study: Study, exporting: dict[str, Any]) -> Blueprint:
    routes = Blueprint("study", __name__)

    def follow_the_page() -> None:
        if 0 <= (focus := request.args.get("focus", -1, int)) < len(study.specimens):
            study.focus = focus

    @routes.get("/changes")
    def changes() -> Response:
        follow_the_page()
        return _reply(study.changes(request.args.get("since", 0, int)))

    @routes.post("/edits")
    def edit() -> Response:
        follow_the_page()
        try:
            study.apply(Edit.from_json(request.get_json()))
        except OutOfDate:
            return _refusal("The review was changed in another tab, so your last edit was not made.", 409)
        return changes()

    @routes.post("/exports")
    def write() -> Response:
        asked = request.get_json()
        try:
            name, format, scale = str(asked["name"]), str(asked["format"]), asked.get("units_per_pixel")
            choices: dict[str, Any] = {key: bool(asked.get(key)) for key in ("accepted_only", "force")}
            choices |= {} if scale is None else {"units_per_pixel": float(scale)}
            choices |= {"semilandmarks": list(map(int, counts))} if (counts := asked.get("semilandmarks")) else {}
        except KeyError, TypeError, ValueError, OverflowError:
            abort(400)
        writer = partial(export_parts, is_confined=True) if study.parts else partial(export, format=format)
        return _reply({"remarks": writer(study, path_in_folder(study, name, format), **exporting | choices)})

    return routes


def _picture_routes(study: Study) -> Blueprint:
    routes, tiles = Blueprint("pictures", __name__), TileCache(partial(check_inside, folder=study.folder))

    @routes.get("/regions/<int:index>/<int:cell>")
    def region(index: int, cell: int) -> Response:
        if index >= len(study.specimens) or not (size := study.specimens[index].size):
            abort(404)
        check_inside(path := study.specimens[index].path, study.folder)
        return _reply(region_at(path, size, cell))

    @routes.get("/pictures/<int:index>")
    @routes.get("/pictures/<int:index>/<int:level>/<int:column>/<int:row>")
    def picture(index: int, **place: int) -> Response:
        if index >= len(study.specimens) or (specimen := study.specimens[index]).size is None:
            abort(404)
        try:
            piece = tiles.tile(specimen.path, **place) if place else tiles.overview(specimen.path)
        except InputError as error:
            study.record_problem(index, str(error))
            raise
        return Response(piece[0], mimetype=piece[1]) if piece else abort(404)

    return routes
