"""The bearer tokens of a session: JWTs, signed with HS256."""

import math
import time
from hashlib import sha256
from typing import Any, Literal

from pydantic import BaseModel, FiniteFloat

from workbench.toolbox.errors import ToolSandboxError
from workbench.toolbox.settings import Settings
from workbench.util.extras import needs

with needs("sandbox", "A tool sandbox"):
    from jwt import PyJWS, PyJWTError
    from jwt.algorithms import HMACAlgorithm

Scope = Literal["agent", "operator"]


class _Claims(BaseModel, strict=True):
    sub: str
    sid: str
    exp: FiniteFloat
    scope: Scope = "agent"


class _AnyKey(HMACAlgorithm):
    """PyJWT refuses a secret that looks like a public key, and warns of a short one."""

    def prepare_key(self, key: Any) -> bytes:
        # What HMAC does to a key anyway, so that the signatures are the standard ones.
        return (sha256(key).digest() if len(key) > 64 else bytes(key)).ljust(64, b"\0")


_JWS = PyJWS(algorithms=[])
_JWS.register_algorithm("HS256", _AnyKey(HMACAlgorithm.SHA256))


def mint(settings: Settings, scope: Scope, ttl_s: float) -> str:
    expiry = math.ceil(time.time() + ttl_s)
    claims = _Claims(sub=settings.user_id, sid=settings.session_id, exp=expiry, scope=scope)
    return _JWS.encode(claims.model_dump_json().encode(), settings.secret, "HS256")


def scope_of(settings: Settings, authorization: str) -> Scope:
    """Raises unless the header holds a valid token of this user and session."""
    scheme, _, token = authorization.partition(" ")
    if scheme.lower() != "bearer":
        raise ToolSandboxError("Unauthorized: send a bearer token")
    try:
        claims = _Claims.model_validate_json(_JWS.decode(token.strip(), settings.secret, ["HS256"]))
    except (PyJWTError, ValueError):
        raise ToolSandboxError("Unauthorized: the token is not valid") from None
    if claims.exp <= time.time():
        raise ToolSandboxError("Unauthorized: the token has expired")
    if (claims.sub, claims.sid) != (settings.user_id, settings.session_id):
        raise ToolSandboxError("Unauthorized: the token is for another user or session")
    return claims.scope
