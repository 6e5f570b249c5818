import asyncio
import zipfile
from datetime import datetime, time

import numpy as np
import pandas as pd
import pytest

from workbench import ReplayWarning, Workbench

SECRET = "plain words of a secret"


def replayed(wb, value):
    give = wb.effect("give")(lambda: value)
    with wb.record("live") as run:
        give()
    with wb.replay(run):
        return give()


@pytest.mark.parametrize("start", [lambda work: work, asyncio.ensure_future])
async def test_a_plain_function_may_give_an_awaitable(wb, ids, start):
    ran = []

    async def divide(n):
        ran.append(n)
        await asyncio.sleep(0)
        return 6 / n

    ask = wb.effect("ask")(lambda n: start(divide(n)))

    async def program():
        with pytest.raises(ZeroDivisionError):
            await ask(0)
        return await ask(2)

    with wb.record("live") as run:
        assert await program() == 3
    with wb.replay(run) as again:
        assert await program() == 3
    with wb.replay(again, overrides={ids(again)[1]: 9}):
        assert await program() == 9
    assert ran == [0, 2]
    assert list(run.spans().status) == ["error", "ok"]


def test_the_second_of_two_equal_clock_times_stays_the_second(wb):
    first = datetime.fromisoformat("2025-10-26T02:30")
    given = [first.replace(fold=1), time(2, 30, fold=1), first]
    assert [each.fold for each in replayed(wb, given)] == [1, 1, 0]


@pytest.mark.parametrize(
    "value",
    [
        pd.cut([1, 5, 9], 2),
        pd.cut(pd.Series([1, 5, 99]), [0, 3, 10]),
        pd.qcut(pd.Series([1.5, 5, 9]), 2).value_counts(),
        pd.cut(pd.Series(pd.date_range("2025-01-01", periods=3, tz="UTC")), 2),
        pd.array([1, None]),
    ],
)
def test_bins_and_pandas_arrays_come_back(wb, value):
    served = replayed(wb, value)
    assert type(served) is type(value)
    pd.testing.assert_series_equal(pd.Series(served), pd.Series(value))


TABLE = pd.DataFrame({"user": ["ada"], "api_key": [SECRET]})


@pytest.mark.parametrize(
    "value",
    [
        TABLE,
        TABLE.astype("category"),
        TABLE.T,
        TABLE.iloc[0],
        TABLE.set_index("api_key"),
        pd.concat({"prod": TABLE}, axis=1),
        np.array([("ada", SECRET)], dtype=[("user", "U9"), ("api_key", "U30")]),
    ],
)
def test_cells_under_the_label_of_a_secret_are_redacted(tmp_path, value):
    with Workbench(store=tmp_path) as wb:
        with pytest.warns(ReplayWarning, match="held a secret"):
            served = replayed(wb, value)
        assert served.shape == value.shape
        assert "ada" in str(served)
        assert "[REDACTED]" in str(served)
        for run in wb.runs():
            assert SECRET not in str(run.spans().to_dict())


def test_an_export_has_no_secret_in_an_artifacts_name(wb, tmp_path):
    first, second = (f"sk-{letter * 24}.txt" for letter in "ab")
    wb.workspace.write(first, "one")
    with wb.record("live") as run:
        wb.workspace.read(first)
        wb.workspace.write(second, "two")
    path = run.export(tmp_path / "run.wbrun")
    with zipfile.ZipFile(path) as bundle:
        assert not any(b"sk-" in bundle.read(name) for name in bundle.namelist())
    assert wb.load(path).at().artifacts() == {"[REDACTED].txt": "one", "[REDACTED]-2.txt": "two"}
    assert set(run.at().artifacts()) == {first, second}
