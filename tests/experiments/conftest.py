import openai
import pytest

from tests.support.model_server import ModelServer
from workbench import Workbench
from workbench.experiments import rate_limits


@pytest.fixture
def wb(tmp_path):
    with Workbench(store=tmp_path / "store") as workbench:
        yield workbench


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(rate_limits, "_FIRST_SECONDS", 0.01)
    with ModelServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def ask(server):
    chat = openai.OpenAI(max_retries=0).chat.completions

    def ask(text, stream=False):
        request = {"model": "gpt-4o", "messages": [{"role": "user", "content": str(text)}]}
        if not stream:
            return chat.create(**request).choices[0].message.content
        chunks = chat.create(**request, stream=True, stream_options={"include_usage": True})
        return "".join(each.choices[0].delta.content or "" for each in chunks if each.choices)

    return ask
