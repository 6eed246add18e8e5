"""Serves the review page on loopback until Ctrl-C."""

import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from typing import Any

from werkzeug.serving import WSGIRequestHandler, make_server

from runner.errors import InputError
from runner.review.views.guard import guard
from runner.review.views.web import Site

_LOOPBACK = "127.0.0.1"


class _Quiet(WSGIRequestHandler):
    def log(self, *args: Any, **options: Any) -> None:
        """Logs nothing: a request's line holds the token, and whatever else its sender liked."""


def serve(site: Site, port: int, announce: Callable[[str], None], *, open_browser: bool) -> None:
    """Serves the site on loopback until Ctrl-C. Port 0 is any free one. `announce` gets the address once it answers."""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"--port {port}: cannot listen there: {cause}; leave it out to get a free one") from None
    with listener:
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        app = site.app(token)
        guard(app, token, port)
        server = make_server(_LOOPBACK, port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno())
    address = f"http://{_LOOPBACK}:{port}/?token={token}"
    try:
        announce(address)
        if open_browser and _has_desktop():
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        server.serve_forever()
    except KeyboardInterrupt:
        pass
    finally:
        server.server_close()
        site.close()


def _has_desktop() -> bool:
    """Whether there is a browser to open. Without one, Python would start a text browser in the user's terminal."""
    return sys.platform == "darwin" or any(os.environ.get(name) for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))
