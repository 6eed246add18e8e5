"""Who may talk to the review page. Any site that the user visits can aim requests at loopback."""

import hmac
import secrets

from flask import Flask, Response, g, request

from runner.text import lossy_bytes


def guard(app: Flask, token: str, port: int) -> None:
    """Makes the app refuse other hosts, other origins and a wrong token.

    The token is in every address and in no cookie, since a cookie goes to every port of a host.
    """
    hosts = {f"{name}{'' if port == 80 else f':{port}'}" for name in ("127.0.0.1", "localhost")}

    @app.before_request
    def admit() -> Response | None:
        g.nonce = secrets.token_urlsafe(16)
        host = request.headers.get("Host", "").lower()
        if host not in hosts:  # DNS rebinding: another site's name that resolves to loopback.
            return _refusal(f"this page answers only at 127.0.0.1:{port}")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            return _refusal("the request came from another site")
        if not hmac.compare_digest(lossy_bytes(request.args.get("token", "")), token.encode()):
            return _refusal("the token is wrong or missing; open the address that `scar review --web` printed")
        return None

    @app.after_request
    def confine(response: Response) -> Response:
        own = f"'nonce-{g.nonce}'"
        response.headers["Content-Security-Policy"] = (
            f"default-src 'none'; script-src {own}; style-src {own}; img-src data:; connect-src 'self'; "
            "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        )
        response.headers["Cache-Control"] = "no-store"
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        return response


def _refusal(why: str) -> Response:
    return Response(f"Refused: {why}.\n", 403, mimetype="text/plain")
