"""Amazon's signature covers a request's body, so a changed one needs another."""

import importlib
import re
from collections.abc import Mapping

_SIGNED = re.compile(r"AWS4-HMAC-SHA256 Credential=\w+/\d+/(?P<region>[\w-]+)/(?P<service>[\w-]+)/")
_OF_THE_OLD_BODY = ("content-length", "x-amz-content-sha256")


def headers_for(url: str, headers: Mapping[str, str], body: bytes) -> dict[str, str]:
    """Those of a POST, in lower case, for another body. It signs with the environment's keys."""
    new = {name: value for name, value in headers.items() if name not in _OF_THE_OLD_BODY}
    new["content-length"] = str(len(body))
    if not (signed := _SIGNED.match(new.get("authorization", ""))):
        return new
    auth, aws, sessions = (
        importlib.import_module(f"botocore.{name}") for name in ("auth", "awsrequest", "session")
    )
    request = aws.AWSRequest("POST", url, {"content-type": new.get("content-type", "")}, body)
    keys = sessions.get_session().get_credentials()
    auth.SigV4Auth(keys, signed["service"], signed["region"]).add_auth(request)
    new.pop("x-amz-security-token", None)
    return new | {name.lower(): value for name, value in request.headers.items()}
