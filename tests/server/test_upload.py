import json

from tests.support.waiting import wait_until
from workbench import Workbench


def test_a_refused_file_leaves_no_store(client, notebook):
    upload = client.socket("workbench/sockets/import", notebook=notebook).connection
    upload.send(json.dumps({"name": "cut.json", "size": 2}))
    upload.recv()
    upload.send_binary(b'{"')
    problem = wait_until(lambda: json.loads(upload.recv()).get("problem"), "the refusal")
    assert problem.startswith("Cannot import cut.json: it is cut off")
    assert list(notebook.parent.iterdir()) == [notebook]


def test_a_transcript_becomes_a_run(client, notebook):
    chat = b'[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]'
    upload = client.socket("workbench/sockets/import", notebook=notebook).connection
    upload.send(json.dumps({"name": "chat.json", "size": len(chat)}))
    upload.recv()
    upload.send_binary(chat)
    run_id = wait_until(lambda: json.loads(upload.recv()).get("run"), "the run")
    with Workbench(store=notebook.parent / ".workbench") as wb:
        assert list(wb.get_run(run_id).spans().kind) == ["agent", "llm"]
