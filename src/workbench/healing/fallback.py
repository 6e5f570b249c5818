"""`FallbackModel`: a Pydantic AI model that moves on to the next of several, and stays there."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TypeVar

from pydantic_ai import RunContext, exceptions
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse, fallback
from pydantic_ai.settings import ModelSettings

from workbench.calls.errors import halt_behind, raise_if_halted
from workbench.calls.recording import current_recording
from workbench.errors import WorkbenchError
from workbench.events.bus import EventBus
from workbench.events.event import AgentEvent
from workbench.healing.observed import Origin

T = TypeVar("T")

_LASTING_STATUSES = frozenset({400, 401, 403, 413, 422})
# By name, since each SDK has its own.
_LASTING_ERRORS = frozenset(
    {"AuthenticationError", "PermissionDeniedError", "PermissionError", "BadRequestError"}
    | {"ValidationError", "UnprocessableEntityError", "UserError", "ModelRequestRejectedError"}
)


class ModelChainExhausted(WorkbenchError, RuntimeError):
    """Every model failed. The last one's error is the `__cause__`."""


def is_transient(error: Exception) -> bool:
    """All but errors of authentication, permission, validation and bad requests."""
    if isinstance(status := getattr(error, "status_code", None), int):
        return status not in _LASTING_STATUSES
    return _LASTING_ERRORS.isdisjoint(kind.__name__ for kind in type(error).__mro__)


class _Attempt(fallback.FallbackModel):
    """Pydantic AI's own, over one model. It prepares the request and marks the span."""

    def __init__(
        self, model: Model, chain_name: str, moves_on: Callable[[Exception], bool]
    ) -> None:
        super().__init__(model, fallback_on=moves_on)
        self._chain_name = chain_name

    @property
    def model_name(self) -> str:
        return self._chain_name


class FallbackModel(fallback.FallbackModel):
    """Without a `bus`, its events go to the current workbench.

    Example:
        from pydantic_ai import Agent
        from pydantic_ai.exceptions import ModelHTTPError
        from pydantic_ai.models.function import FunctionModel
        from pydantic_ai.models.test import TestModel
        from workbench import FallbackModel

        def overloaded(messages, info):
            raise ModelHTTPError(429, "busy")

        model = FallbackModel([FunctionModel(overloaded), TestModel(custom_output_text="Hello")])
        assert (await Agent(model).run("Hi")).output == "Hello"
    """

    def __init__(
        self,
        models: Iterable[Model | str],
        *,
        bus: EventBus | None = None,
        transient_predicate: Callable[[Exception], bool] | None = None,
    ) -> None:
        given = [models] if isinstance(models, str | Model) else list(models)
        if not given:
            raise ValueError("A FallbackModel needs at least one model")
        try:
            super().__init__(*given)
        except exceptions.UserError as error:
            raise ValueError(f"A model of the fallback chain can't be used: {error}") from error
        self._bus = bus
        self._is_transient = transient_predicate or is_transient
        self._attempts = [_Attempt(each, self.model_name, self._moves_on) for each in self.models]
        self._position = 0

    @property
    def active_model(self) -> Model:
        """The one that gets the next request."""
        return self.models[self._position]

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        request = (messages, model_settings, model_request_parameters)
        return await self._first_to_answer(lambda attempt: attempt.request(*request))

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        """Once a stream has given its first event, its errors are the caller's."""
        request = (messages, model_settings, model_request_parameters, run_context)
        async with AsyncExitStack() as stack:
            yield await self._first_to_answer(
                lambda attempt: stack.enter_async_context(attempt.request_stream(*request))
            )

    def _moves_on(self, error: Exception) -> bool:
        return halt_behind(error) is None and self._is_transient(error)

    async def _first_to_answer(self, ask: Callable[[_Attempt], Awaitable[T]]) -> T:
        tried: list[str] = []
        index = self._position
        while True:
            try:
                return await ask(self._attempts[index])
            except exceptions.FallbackExceptionGroup as group:
                error = group.exceptions[-1]
            except Exception as lasting:
                raise_if_halted(lasting)
                raise
            tried.append(self.models[index].model_id)
            kind, text = type(error).__name__, str(error)
            if index + 1 == len(self.models):
                self._position = 0
                data = {"models_tried": tried, "last_error_type": kind, "last_error": text}
                await self._emit("healing.model_chain_exhausted", data)
                message = f"Every model failed ({', '.join(tried)}), the last with {kind}: {text}"
                raise ModelChainExhausted(message) from error
            # Of concurrent requests that one model fails, only the first moves the chain.
            index += 1
            if self._position == index - 1:
                self._position = index
                move = {"from": tried[-1], "to": self.models[index].model_id}
                await self._emit(
                    "healing.model_fallback", {**move, "error_type": kind, "error": text}
                )

    async def _emit(self, event_type: str, data: dict[str, Any]) -> None:
        recording, at = current_recording(), Origin.here()
        if bus := self._bus or (recording.bus if recording else None):
            await bus.emit(
                AgentEvent(
                    event_type, "healing", data=data, span_id=at.span_id, trace_id=at.trace_id
                )
            )
