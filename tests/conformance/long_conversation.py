"""`python -m tests.conformance.long_conversation TURNS`: the store's size under OpenInference."""

import json
import os
import sys
import tempfile
import threading
from http.server import ThreadingHTTPServer

from openinference.instrumentation.openai import OpenAIInstrumentor

from benchmarks import conversations
from workbench import Workbench


def main(turns):
    server = ThreadingHTTPServer(("127.0.0.1", 0), conversations.Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{server.server_port}/v1"
    os.environ["OPENAI_API_KEY"] = "for-the-loopback-server"
    with tempfile.TemporaryDirectory() as folder, Workbench(store=folder) as wb:
        wb.instrument()
        OpenAIInstrumentor().instrument()
        with wb.record("conversation") as run:
            conversations.converse(conversations.on_openai(), turns, False)
        wb.flush()
        footprint, last = wb.journal.store.footprint(), run.spans().attributes.iloc[-1]
    assert last["llm.input_messages.0.message.content"] == conversations.prose(-1)
    newest = f"llm.input_messages.{2 * turns - 2}.message.content"
    assert last[newest] == conversations.prose(-turns)
    print(
        json.dumps((footprint.total - footprint.fixed) / (turns * 2 * conversations.MESSAGE_BYTES))
    )


if __name__ == "__main__":
    main(int(sys.argv[1]))
