import itertools
import json
import pickle
import zipfile
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image
from pydantic import BaseModel

from workbench.experiments import case_sheets
from workbench.experiments.case_files import MOST_BYTES
from workbench.experiments.cases import Case, Cases, digest_of, read_cases
from workbench.experiments.errors import ExperimentError

CLEAN = 'id,input,expected\na,"Où, ici?",007\nb,"two\nlines",NA\n'
ROWS = [
    {"id": "a", "input": "Où, ici?", "expected": "007"},
    {"id": "b", "input": "two\nlines", "expected": "NA"},
]
CASES = Cases(Case(**row) for row in ROWS)
NOON = datetime.fromisoformat("2024-02-01T12:00")


class Question(BaseModel):
    text: str


@pytest.fixture
def file(tmp_path):
    def write(content, name="cases.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.fixture
def workbook(tmp_path):
    def write(*sheets, change=lambda sheet: None, xml=(b"", b"")):
        book = openpyxl.Workbook()
        for rows in sheets:
            sheet = book.create_sheet()
            for row in rows:
                sheet.append(row)
        change(sheet)
        book.save(draft := tmp_path / "draft.xlsx")
        with zipfile.ZipFile(draft) as old, zipfile.ZipFile(tmp_path / "cases.xlsx", "w") as new:
            for name in old.namelist():
                new.writestr(name, old.read(name).replace(*xml))
        return tmp_path / "cases.xlsx"

    return write


def test_every_source_gives_the_same_cases(file, workbook):
    table = [["Title"], [], [None, "ID ", "Input", "expected"]]
    table += [[None, *row.values()] for row in ROWS]
    for source in (
        ROWS,
        list(CASES),
        pd.DataFrame(ROWS),
        pd.DataFrame(ROWS).set_index("id"),
        CASES.to_frame(),
        str(file(CLEAN)),
        file("\r\n\r\n".join(map(json.dumps, ROWS)).encode("utf-8-sig"), "cases.jsonl"),
        file(json.dumps(ROWS, indent=2), "cases.JSON"),
        workbook([["Notes"]], table),
    ):
        cases = read_cases(source)
        assert (cases, cases.version) == (CASES, CASES.version)
    assert pickle.loads(pickle.dumps(CASES)) == CASES
    assert repr(CASES) == f"<Cases: 2, version {CASES.version}>"


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r")),
        'sep=;\nid;input;expected\na;Où, ici?;007\nb;"two\nlines";NA',
        'ID\t Input\tEXPECTED\t\na\tOù, ici?\t007\t\n\t\t\nb\t"two\nlines"\tNA\t\n',
        'id, input, expected\na, "Où, ici?", 007\nb, "two\nlines", NA\n',
        "Input\nExported, today\n" + CLEAN + "\n,,\n",
        *(CLEAN.replace("\nb", f"\n{id},input,expected\nb") for id in ("id", "\ufeffID")),
    ],
)
def test_csv_as_people_save_it(file, content):
    assert read_cases(file(content)) == CASES


def test_the_cells_of_a_text_file_are_text(file):
    cells = ["007", "NA", "1e5", "1.0", "TRUE", "01/02/2024", "12345678901234567890", " x", "=1+1"]
    cases = read_cases(file("input,expected\n" + "".join(f"{cell},\n" for cell in cells)))
    assert [(case.input, case.expected) for case in cases] == [(cell, None) for cell in cells]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "question;answer\nx;y\n", "no column 'input'.*are 'question', 'answer'"),
        ("a.csv", "question,kind\nx,y\nz,input\nv,w\n", "no column 'input'"),
        ("a.csv", "id,input\n7,x\n7 ,y\n", "a.csv: More than one case has the id '7'"),
        ("a.csv", "input,input\nx,y\n", "More than one column is named 'input'"),
        ("a.csv", "Input,INPUT\nx,y\n", "could each be 'input'"),
        ("a.csv", "input,expected\nx, y,z\n", "Row 2 has 3 cells"),
        ("a.csv", "input,expected\nx\n", "Row 2 has 1 cells"),
        ("a.csv", 'input,expected\nx,"y\nz,w\n', "Row 2 is not valid CSV"),
        ("a.csv", "input,expected\nx,y\n,3\n", "Row 3 has nothing in 'input'"),
        ("a.csv", "input,expected\nx,y\nexpected,input\ny,x\n", "Row 3 is a second header"),
        ("a.json", '{"input": {"0": "x"}, "expected": {"0": "y"}}', "a table by columns"),
        ("a.csv", "input\n", "no cases"),
        ("a.csv", "", "no cases"),
        ("a.csv", "input\nx".encode("utf-16-le"), "UTF-8"),
        ("a.jsonl", '{"input": 1}\n{"input": }\n', "Line 2 is not valid JSON"),
        ("a.jsonl", '{"input": 1}\n\n{"inptu": 2}\n', "Line 3 has no 'input'"),
        ("a.jsonl", '{"input": 1, "input": 2}', "'input' is repeated"),
        ("a.json", '["x"]', "Item 1 is no JSON object"),
        ("a.xlsx", "input\nx\n", "no .xlsx workbook"),
        ("a.xls", "", "are read from .csv"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(file, name, content, message):
    with pytest.raises(ExperimentError, match=message):
        read_cases(file(content, name))


@pytest.mark.parametrize(
    ("source", "names", "message"),
    [
        (ROWS, {"expected": "gold"}, "no column 'gold'. The columns are 'id', 'input', 'expected'"),
        (pd.DataFrame(ROWS), {"input": ["input", "more"]}, "no column 'more'"),
        ([], {}, "no cases"),
        (["x"], {}, "Item 1 is a str"),
        (ROWS[0], {}, "from a dict"),
        ("missing.csv", {}, "missing.csv: It can't be read"),
        (itertools.repeat({"input": 1}), {}, "more than 100,000 cases"),
    ],
)
def test_a_bad_source_is_refused_with_the_cause(source, names, message):
    with pytest.raises(ExperimentError, match=message):
        read_cases(source, **names)


def test_a_file_past_a_limit_is_refused(file, workbook, monkeypatch):
    with (path := file("")).open("wb") as sparse:
        sparse.truncate(MOST_BYTES + 1)
    with pytest.raises(ExperimentError, match="limit of 100 MiB"):
        read_cases(path)
    monkeypatch.setattr(case_sheets, "MOST_UNPACKED_BYTES", 1000)
    with pytest.raises(ExperimentError, match="Unpacked"):
        read_cases(workbook([["input"], ["x"]]))


def test_named_columns(file):
    path = file("No,Question,Given Text,Gold,Topic\n1,q,,g,t\n")
    (case,) = read_cases(path, id="no", input=["question", "given_text"], expected="gold")
    assert case == Case("1", {"question": "q", "given_text": None}, "g", {"Topic": "t"})


def test_the_values_of_a_frame_are_pythons():
    question = Question(text="x")
    columns = {"id": [1, None], "input": [question, {"n": np.int64(1)}], "when": [NOON, None]}
    first, second = read_cases(pd.DataFrame(columns | {"expected": pd.array([3, None])}))
    assert first.id == "1"
    assert first.input is question
    values = (first.expected, first.metadata["when"], second.input["n"])
    assert [type(value) for value in values] == [int, datetime, int]
    assert (second.expected, second.metadata) == (None, {"when": None})


def test_made_ids_survive_sorting_and_new_rows():
    rows = [{"input": "x", "expected": 1}, {"input": "x", "expected": 2}, *[{"input": "y"}] * 2]
    before, after = read_cases(rows), read_cases([{"input": "z"}, *rows[::-1]])
    assert len({case.id for case in before}) == 4
    assert set(before) < set(after)
    assert before.version == after[1:].version != after.version


def test_what_changes_a_digest_and_a_version():
    case, tagged = Case("a", {"x": 1, "y": 2}), Case("a", {"y": 2.0, "x": 1}, None, {"tag": 1})
    assert digest_of(case) == digest_of(tagged)
    assert Cases([case]).version != Cases([tagged]).version
    values = [1, "1", True, None, b"1", b"2", 2**70, 2**70 + 1, Question(text="1")]
    values += [Question(text="2"), *(Image.new("L", (2, 2), shade) for shade in (0, 1))]
    assert len({digest_of(Case("a", "x", value)) for value in values}) == len(values)


def test_saved_cases_read_back_equal(tmp_path):
    values = [None, "", "a\u2028b", 2**70, (1, 2), b"\xff", NOON, Question(text="x"), {"$t": 1}]
    cases = Cases(Case(n, v, v, {"input": v, "metadata": {"a": v}}) for n, v in enumerate(values))
    cases.save(path := tmp_path / "cases.jsonl")
    with pytest.raises(ExperimentError, match="'b' can't be saved"):
        Cases([Case("a", 1), Case("b", object())]).save(path)
    assert (read_cases(path), read_cases(path).version) == (cases, cases.version)
    assert list(tmp_path.iterdir()) == [path]


def test_another_programs_json_is_never_typed(file):
    path = file('{"input": {"$t": "tuple", "v": []}, "expected": NaN}', "a.jsonl")
    (case,) = read_cases(path)
    assert (case.input, case.expected) == ({"$t": "tuple", "v": []}, None)


def test_excel_cells_keep_their_types(workbook):
    values = ["007", "NA", 1, 1.5, True, False, 0, date(2024, 2, 1), NOON]

    def change(sheet):
        sheet["A2"].number_format = "00000"
        sheet.merge_cells("B2:B3")

    path = workbook([["input", "expected"], [501, "x"], *([v] for v in values)], change=change)
    cases = read_cases(path)
    assert [repr(case.input) for case in cases] == [*map(repr, ["00501", *values])]
    assert [case.expected for case in cases[:3]] == ["x", "x", None]


@pytest.mark.parametrize(
    ("value", "saved", "message"),
    [
        ("=1+1", b"<v />", "B2 of 'Sheet1' holds a formula without its value"),
        ("=1+1", b"<v>0</v>", "a formula without its value"),
        ("#DIV/0!", b"", "the error #DIV/0!"),
        (4111111111111111, b"", "Enter it as text"),
    ],
)
def test_an_excel_cell_without_a_sure_value_is_refused(workbook, value, saved, message):
    path = workbook([["input", "expected"], ["x", value]], xml=(b"</f>", b"</f>" + saved))
    with pytest.raises(ExperimentError, match=message):
        read_cases(path)


def test_a_formula_gives_its_saved_value(workbook):
    assert read_cases(workbook([["input"], ["=1+1"]], xml=(b"</f>", b"</f><v>2</v>")))[0].input == 2


def test_two_sheets_of_cases_are_refused_unless_one_is_hidden(workbook):
    sheets = [["input"], ["x"]], [["input"], ["y"]]
    with pytest.raises(ExperimentError, match="'Sheet1', 'Sheet2' each hold cases"):
        read_cases(workbook(*sheets))
    path = workbook(*sheets, change=lambda sheet: setattr(sheet, "sheet_state", "hidden"))
    assert [case.input for case in read_cases(path)] == ["x"]


@pytest.mark.parametrize("name", [None, "cases.yaml", "cases.json"])
def test_a_pydantic_evals_dataset_brings_its_evaluators(tmp_path, name):
    import pydantic_evals
    from pydantic_evals.evaluators import Contains, EqualsExpected

    named = pydantic_evals.Case(name="a", inputs="x", expected_output="007", metadata={"tag": 1})
    unnamed = pydantic_evals.Case(inputs="y", evaluators=(Contains("y"),))
    source = pydantic_evals.Dataset(name="d", cases=[named, unnamed], evaluators=[EqualsExpected()])
    if name:
        source.to_file(tmp_path / name, schema_path=None)
    cases = read_cases(tmp_path / name if name else source)
    assert cases[0] == Case("a", "x", "007", {"tag": 1})
    assert cases.evaluators == cases[1:].evaluators == [EqualsExpected()]
    assert cases.case_evaluators == {cases[1].id: [Contains("y")]}
