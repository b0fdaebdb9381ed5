"""Real cellwatch processes, and a cable to their databases that a test can pull."""

import json
import math
import os
import signal
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import suppress

from sqlalchemy import make_url


def wait_until(condition, what, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting until {what}."
        time.sleep(0.1)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def write_config(path, blocks):
    lines = []
    for name, block in blocks.items():
        lines.append(f"[[{name}]]" if name == "historian" else f"[{name}]")
        for key, value in block.items():
            pairs = value.items() if isinstance(value, dict) else [(None, value)]
            lines += [f"{'.'.join(filter(None, (key, part)))} = {json.dumps(item)}" for part, item in pairs]
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


class Process:
    def __init__(self, config, *arguments):
        self.command = [sys.executable, "-m", "cellwatch", "--config", str(config), *map(str, arguments)]
        self.log = config.with_name("processes.log")
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.running = subprocess.Popen(self.command, stdout=log, stderr=log, start_new_session=True)

    def kill(self):
        """With its children, as when the host loses power."""
        with suppress(ProcessLookupError):
            os.killpg(self.running.pid, signal.SIGKILL)
        self.running.wait()


class Cable(socketserver.ThreadingTCPServer):
    """Relays a database's traffic. It can stall after so many bytes of answers, and be pulled."""

    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), None)
        address = make_url(url)
        self.database = (address.host, address.port or {"postgresql": 5432}.get(address.get_backend_name(), 3306))
        self.url = address.set(host="127.0.0.1", port=self.server_address[1]).render_as_string(hide_password=False)
        self.allowance, self.pulled, self.ends = math.inf, False, set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    @property
    def is_stalled(self):
        return self.allowance <= 0

    def pull(self):
        self.pulled = True
        for end in list(self.ends):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def plug_in(self, allowance=math.inf):
        self.allowance, self.pulled = allowance, False

    def server_close(self):
        self.pull()
        self.shutdown()
        super().server_close()

    def finish_request(self, client, _):
        with socket.create_connection(self.database) as database:
            self.ends |= {client, database}
            answers = threading.Thread(target=self._carry, args=(database, client, True), daemon=True)
            answers.start()
            self._carry(client, database, False)
            answers.join()
            self.ends -= {client, database}

    def _carry(self, source, target, counted):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self.pulled and (data := source.recv(65536)):
                self.allowance -= counted * len(data)
                while self.is_stalled and not self.pulled:
                    time.sleep(0.05)
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
