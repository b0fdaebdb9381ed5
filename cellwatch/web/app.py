"""The app factory."""

import mimetypes
import pkgutil
from importlib import import_module
from urllib.parse import quote

from flask import Flask
from werkzeug.routing import BaseConverter

from cellwatch import web
from cellwatch.jobs.service import Service
from cellwatch.web import access, failures, formats, languages

FILE_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".woff2": "font/woff2"}


class CellConverter(BaseConverter):
    """A cell's name is any text. Its slashes are escaped, so that a browser does not tidy them as a path's."""

    regex = "(?s:.+)"
    part_isolating = False

    def to_url(self, value: str) -> str:
        return quote(value, safe="")


def create_app(service: Service, *, simulated: bool = False) -> Flask:
    # Windows takes these from its registry, which may be wrong, and browsers then refuse the files.
    for suffix, kind in FILE_TYPES.items():
        mimetypes.add_type(kind, suffix)
    app = Flask(web.__name__)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.extensions["cellwatch"] = service
    app.config["SIMULATED"] = simulated
    app.url_map.converters["cell"] = CellConverter
    app.url_map.merge_slashes = False
    languages.init_app(app)
    formats.init_app(app)
    failures.init_app(app)
    access.init_app(app, service)
    _register_areas(app)
    return app


def _register_areas(app: Flask) -> None:
    modules = [import_module(found.name) for found in pkgutil.walk_packages(web.__path__, f"{web.__name__}.")]
    for module in modules:
        if hasattr(module, "blueprint") and module.blueprint.name not in app.blueprints:
            app.register_blueprint(module.blueprint)
    links = [link for module in modules for link in getattr(module, "MENU", [])]
    app.extensions["menu"] = sorted(links, key=lambda link: link.order)
