"""What a session's runtime is started with, and how that passes through an environment."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Self, cast, get_args

from packaging.utils import canonicalize_name

PromotionPolicy = Literal["threshold", "eager", "operator_approval"]

_PREFIX = "WORKBENCH_"
_ENCODED = "base64:"


def check_id(what: str, value: object) -> str:
    if not (isinstance(value, str) and re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value)):
        raise ValueError(
            f"{what} must be 1 to 64 ASCII letters, digits, '_' or '-', starting with a letter or "
            f"a digit, not {value!r}"
        )
    return value


def check_positive(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < float("inf"):
            raise ValueError(f"{name} must be above 0, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class Settings:
    user_id: str
    session_id: str
    secret: bytes = field(repr=False)
    allowed_packages: frozenset[str] = frozenset()
    promotion_policy: PromotionPolicy = "threshold"
    promotion_threshold: int = 3
    install_timeout_s: float = 120
    memory_mb: int = 2048
    pids_limit: int = 512

    def __post_init__(self) -> None:
        check_id("user_id", self.user_id)
        check_id("session_id", self.session_id)
        if not self.secret:
            raise ValueError("hmac_secret is empty, so anyone could sign a token")
        if self.promotion_policy not in (policies := get_args(PromotionPolicy)):
            raise ValueError(
                f"promotion_policy must be one of {', '.join(policies)}, "
                f"not {self.promotion_policy!r}"
            )
        check_positive(
            promotion_threshold=self.promotion_threshold,
            install_timeout_s=self.install_timeout_s,
            memory_mb=self.memory_mb,
            pids_limit=self.pids_limit,
        )
        for name in self.allowed_packages:
            canonicalize_name(name, validate=True)

    def to_environment(self) -> dict[str, str]:
        values = {
            "USER_ID": self.user_id,
            "SESSION_ID": self.session_id,
            "HMAC_SECRET": _ENCODED + base64.b64encode(self.secret).decode(),
            "ALLOWED_PACKAGES": ",".join(sorted(self.allowed_packages)),
            "PROMOTION_POLICY": self.promotion_policy,
            "PROMOTION_THRESHOLD": self.promotion_threshold,
            "INSTALL_TIMEOUT_S": self.install_timeout_s,
            "MEMORY_MB": self.memory_mb,
            "PIDS_LIMIT": self.pids_limit,
        }
        return {_PREFIX + name: str(value) for name, value in values.items()}

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        def read(name: str, default: object = None) -> str:
            value = environment.get(_PREFIX + name) or default
            if value is None:
                raise ValueError(f"{_PREFIX}{name} is not set")
            return str(value)

        secret = read("HMAC_SECRET")
        return cls(
            user_id=read("USER_ID"),
            session_id=read("SESSION_ID"),
            secret=(
                base64.b64decode(secret.removeprefix(_ENCODED), validate=True)
                if secret.startswith(_ENCODED)
                else secret.encode()
            ),
            allowed_packages=frozenset(listed(read("ALLOWED_PACKAGES", ""))),
            promotion_policy=cast(PromotionPolicy, read("PROMOTION_POLICY", cls.promotion_policy)),
            promotion_threshold=int(read("PROMOTION_THRESHOLD", cls.promotion_threshold)),
            install_timeout_s=float(read("INSTALL_TIMEOUT_S", cls.install_timeout_s)),
            memory_mb=int(read("MEMORY_MB", cls.memory_mb)),
            pids_limit=int(read("PIDS_LIMIT", cls.pids_limit)),
        )


def listed(text: str) -> list[str]:
    return text.replace(",", " ").split()
