"""The token that every route needs."""

from hmac import compare_digest

from tornado import web

NO_TOKEN = (
    "This needs the token that `workbench serve` printed: open the address that it gave, "
    "or send the header `Authorization: Bearer TOKEN`."
)


class Guarded(web.RequestHandler):
    """It sets no cookie, which every other port of this machine would be sent too."""

    def set_default_headers(self) -> None:
        self.set_header("Cache-Control", "no-store")
        self.set_header("X-Content-Type-Options", "nosniff")
        self.set_header("X-Frame-Options", "DENY")

    def bearer(self) -> str:
        scheme, _, token = self.request.headers.get("Authorization", "").partition(" ")
        return token.strip() if scheme.lower() == "bearer" else ""

    def has_token(self) -> bool:
        offered = [*self.request.query_arguments.get("token", []), self.bearer().encode()]
        return any(compare_digest(each, self.settings["token"].encode()) for each in offered)

    def prepare(self) -> None:
        if not self.has_token():
            self.set_status(401)
            self.set_header("WWW-Authenticate", "Bearer")
            self.set_header("Content-Type", "text/plain; charset=utf-8")
            raise web.Finish(NO_TOKEN)
