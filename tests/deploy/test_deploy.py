"""The files in deploy/, as they are shipped, against the program as it is."""

import html
import re
import shutil
import ssl
import subprocess
import time
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPCookieProcessor, HTTPSHandler, ProxyHandler, Request, build_opener

import pytest

from cellwatch.config import load_config
from cellwatch.jobs.accounts import add_token
from cellwatch.store import audit
from cellwatch.web.app import create_app
from tests.browser.support import serving
from tests.faults.rig import free_port
from tests.support import daily_readings, load
from tests.web.support import PASSWORD, ensure_user

DEPLOY = Path(__file__).parents[2] / "deploy"
TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"{name} is not installed")


def write_nginx_config(folder, port, upstream):
    site = (DEPLOY / "nginx.conf").read_text()
    for shipped, here in [
        ("listen 80;", f"listen 127.0.0.1:{free_port()};"),
        ("listen 443", f"listen 127.0.0.1:{port}"),
        ("127.0.0.1:8000", urlsplit(upstream).netloc),
        ("/etc/ssl/cellwatch", str(folder)),
    ]:
        assert shipped in site
        site = site.replace(shipped, here)
    scratch = "".join(f"{name}_temp_path {folder};" for name in TEMPORARY)
    process = f"daemon off; master_process off; pid {folder}/pid; events {{}}"
    (folder / "nginx.conf").write_text(f"{process} http {{ access_log off; {scratch}\n{site} }}")


@pytest.fixture
def service(new_service):
    return new_service(web={"trusted_proxies": ["127.0.0.1"]})


@pytest.fixture
def nginx(service, tmp_path):
    """Gives the proxy's address."""
    port, files = free_port(), "-keyout key.pem -out certificate.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    certify = [program("openssl"), *f"req -x509 -newkey rsa:2048 -nodes {files}".split()]
    subprocess.run(certify, cwd=tmp_path, check=True, capture_output=True)
    with serving(service) as upstream:
        write_nginx_config(tmp_path, port, upstream)
        with subprocess.Popen([program("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as process:
            while not (tmp_path / "pid").exists():
                assert process.poll() is None
                time.sleep(0.02)
            yield f"https://127.0.0.1:{port}"
            process.terminate()


def test_behind_nginx_with_tls_and_a_sub_path_signing_in_leads_to_a_page_whose_links_work(service, nginx, tmp_path):
    load(service, daily_readings(["槽 1/2"]))
    ensure_user(service, "li", "admin")
    cookies, trust = CookieJar(), ssl.create_default_context(cafile=tmp_path / "certificate.pem")
    browser = build_opener(ProxyHandler({}), HTTPSHandler(context=trust), HTTPCookieProcessor(cookies))
    wanted = f"{nginx}/cellwatch/cells/%E6%A7%BD%201/2"
    with browser.open(wanted) as form:
        csrf_token = re.search(r'name="csrf_token" value="([^"]+)"', form.read().decode())[1]
    typed = urlencode({"username": "li", "password": PASSWORD, "csrf_token": csrf_token}).encode()
    with browser.open(Request(form.url, typed, {"X-Forwarded-For": "10.6.6.6"})) as page:
        links = set(re.findall(r'(?:href|src)="(/[^"#]*)', page.read().decode()))
    assert page.url == wanted
    assert [(cookie.secure, cookie.path) for cookie in cookies] == [(True, "/cellwatch")]
    assert len(links) > 8 and all(link.startswith("/cellwatch/") for link in links)
    for link in links:
        browser.open(nginx + html.unescape(link)).close()
    with service.store.read() as db:
        assert audit.newest(db, 1, actions=["sign_in"])[0].details == {"address": "127.0.0.1"}


def test_the_alert_rules_use_only_metrics_that_exist(service):
    header = {"Authorization": f"Bearer {add_token(service, 'prometheus', 'viewer')}"}
    served = re.findall(r"# TYPE (\w+)", create_app(service).test_client().get("/metrics", headers=header).text)
    used = re.findall(r"cellwatch_\w+", (DEPLOY / "prometheus" / "rules.yml").read_text())
    assert used and set(used) <= set(served)


def test_the_containers_config_is_valid_with_any_password(monkeypatch):
    monkeypatch.setenv("STORE_PASSWORD", "p@ss/word")
    address = load_config(DEPLOY / "docker" / "cellwatch.toml").store.address
    assert (address.host, address.password) == ("store", "p@ss/word")
