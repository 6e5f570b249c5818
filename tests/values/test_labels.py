import pandas as pd

from workbench import Workbench


def test_a_column_named_like_a_secret_is_redacted_wherever_the_table_is_recorded():
    table = pd.DataFrame({"user": ["ada"], "api_key": ["hunter2"]})
    with Workbench() as wb:
        wb.trace(lambda given: {"deep": [[[[given]]]]})(table)
        wb.emit("loaded", table=table)
        recorded = str([*wb.journal.read(wb.run.id)])
    assert "hunter2" not in recorded
    assert recorded.count("'ada'") == 3
