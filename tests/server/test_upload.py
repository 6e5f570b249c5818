import json

from tests.support.waiting import wait_until


def test_a_refused_file_leaves_no_store(client, notebook):
    upload = client.socket("workbench/sockets/import", notebook=notebook).connection
    upload.send(json.dumps({"name": "cut.json", "size": 2}))
    upload.recv()
    upload.send_binary(b'{"')
    problem = wait_until(lambda: json.loads(upload.recv()).get("problem"), "the refusal")
    assert problem.startswith("Cannot import cut.json: it is cut off")
    assert list(notebook.parent.iterdir()) == [notebook]
