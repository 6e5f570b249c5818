"""What to watch for."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class HealingConfig:
    stall_timeout_s: float = 60.0
    loop_threshold_k: int = 3
    loop_window_n: int = 10
    regression_window_n: int = 5
    regression_drop_threshold: float = 0.2
    poll_interval_s: float = 1.0
    fallback_models: Sequence[str] = ()
    enable_stall: bool = True
    enable_loop: bool = True
    enable_regression: bool = False

    def __post_init__(self) -> None:
        check_positive("stall_timeout_s", self.stall_timeout_s)
        check_positive("poll_interval_s", self.poll_interval_s)
        check_count("loop_threshold_k", self.loop_threshold_k, 1)
        check_count("loop_window_n", self.loop_window_n, self.loop_threshold_k + 1)
        check_count("regression_window_n", self.regression_window_n, 2)
        check_share("regression_drop_threshold", self.regression_drop_threshold)
        if isinstance(self.fallback_models, str):
            raise ValueError("fallback_models is a sequence of 'provider:model_id', not one string")
        object.__setattr__(self, "fallback_models", tuple(self.fallback_models))


def check_positive(name: str, value: object) -> None:
    if not (isinstance(value, int | float) and value > 0):
        raise ValueError(f"{name} must be a number above 0, and is {value!r}")


def check_count(name: str, value: object, least: int) -> None:
    if not (isinstance(value, int) and value >= least):
        raise ValueError(f"{name} must be a whole number of at least {least}, and is {value!r}")


def check_share(name: str, value: object) -> None:
    if not (isinstance(value, int | float) and 0 <= value <= 1):
        raise ValueError(f"{name} must be a number from 0 to 1, and is {value!r}")
