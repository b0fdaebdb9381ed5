"""What lies between the browser and the app: a proxy, the cookie and the protective headers."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from ipaddress import IPv4Network, IPv6Network, ip_address
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, Response, request
from flask.sessions import SecureCookieSessionInterface
from werkzeug.middleware.proxy_fix import ProxyFix

from cellwatch.jobs.accounts import digest
from cellwatch.jobs.service import Service
from cellwatch.jobs.sign_in import cookie_secret

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # at a shared terminal, Back must show neither another's page nor an old state
}


class CookieForThisSite(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root or "/"


def init_app(app: Flask, service: Service) -> None:
    app.secret_key = secret = cookie_secret(service)
    app.session_interface = CookieForThisSite()
    app.config.update(
        SESSION_COOKIE_NAME=f"cellwatch_{digest(secret)[:8]}",  # cookies ignore ports, and a host may serve two stores
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,  # or a slow poll would put back an older cookie
        PERMANENT_SESSION_LIFETIME=timedelta(days=400),  # the longest that browsers keep one
    )
    app.wsgi_app = _behind(service.config.web.trusted_proxies, app.wsgi_app)  # type: ignore[method-assign,assignment]
    app.after_request(_protect)


def _behind(proxies: Sequence[IPv4Network | IPv6Network], direct: WSGIApplication) -> WSGIApplication:
    forwarded = ProxyFix(direct, x_for=1, x_proto=1, x_host=1, x_prefix=1)

    def choose(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        is_trusted = any(ip_address(environ["REMOTE_ADDR"]) in network for network in proxies)
        return (forwarded if is_trusted else direct)(environ, start_response)

    return choose


def _protect(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response
