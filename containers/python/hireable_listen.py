"""Runs first in every Python process of a booted app, and of a server that ours stands in front of.

It does what listen-preload.cts does for Node.
"""

import _thread
import json
import os
import socket
import time
from typing import Any

LOOPBACK = "127.0.0.1"
# Time for a server to open an IPv4 socket beside one that takes only IPv6.
IPV6_GRACE_S = 0.5

settings = json.loads(os.environ["HIREABLE_BOOT"])
control = socket.create_connection((LOOPBACK, settings["control"]))
real_bind = socket.socket.bind


def hold_lifeline() -> None:
    """The connection closes however the parent ends, even by SIGKILL."""
    try:
        control.recv(1)
    finally:
        os._exit(1)


def report(host: str, port: int, bound: tuple[str, int], delay: float) -> None:
    """Waits until the socket takes connections, as uvloop listens where Python cannot see. A test of a port never does."""
    time.sleep(delay)
    for attempt in range(3000):
        try:
            socket.create_connection(bound).close()
        except OSError:
            time.sleep(0.001 if attempt < 100 else 0.01)
        else:
            control.sendall(json.dumps({"host": host, "port": port, "boundPort": bound[1]}).encode() + b"\n")
            return


def bind(self: socket.socket, address: Any) -> None:
    if self.type != socket.SOCK_STREAM or self.family not in (socket.AF_INET, socket.AF_INET6):
        return real_bind(self, address)
    is_ipv6 = self.family == socket.AF_INET6
    host, port, delay = address[0] or ("::" if is_ipv6 else "0.0.0.0"), address[1], 0.0
    is_contract = port == settings["contractPort"]
    if not is_contract and (port == 0 or host in ("localhost", LOOPBACK, "::1")):
        # A private listener keeps its port, since the app itself may call it there.
        real_bind(self, address)
        if port == 0:
            return None
    else:
        if is_ipv6 and self.getsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY):
            host, delay, is_contract = f"{host} (IPv6 only)", IPV6_GRACE_S, False
            self.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        real_bind(self, (f"::ffff:{LOOPBACK}" if is_ipv6 else LOOPBACK, settings["port"] if is_contract else 0))
    _thread.start_new_thread(report, (host, port, self.getsockname()[:2], delay))


setattr(socket.socket, "bind", bind)
_thread.start_new_thread(hold_lifeline, ())
if hasattr(os, "register_at_fork"):
    # A forked worker inherits the connection, but no thread.
    os.register_at_fork(after_in_child=lambda: _thread.start_new_thread(hold_lifeline, ()))
