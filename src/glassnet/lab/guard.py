"""Keeps out other sites' pages, which a browser would otherwise let call a server on loopback."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # Any port, as SSH may forward it from another.
_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'"


class Guard:
    """Without a token, it admits only pages that were opened on loopback.

    A notebook's proxy has a name of its own. So with a token any name will do, but each path must begin with it.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token
        self.headers = {
            "Content-Security-Policy": _POLICY if token else f"{_POLICY}; frame-ancestors 'none'",
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "same-origin",
            "Cache-Control": "no-store",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self.headers)
            await send(message)

        refusal = self._refusal(scope)
        app = PlainTextResponse(refusal, 403) if refusal else self.app
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> str:
        if self.token:
            first = scope["path"].removeprefix("/").partition("/")[0]
            has_token = secrets.compare_digest(first.encode(), self.token.encode())
            return "" if has_token else "This lab opens only at the address that its notebook was given."
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host) or set(headers) & {"forwarded", "x-forwarded-host", "x-forwarded-for"}:
            return "This lab answers only at 127.0.0.1 and localhost. Behind a proxy, use gn.open_lab(proxy=...)."
        return "" if headers.get("origin") in (None, f"http://{host}") else "This lab answers only its own page."
