"""Bytes, tables and figures, in the workspace and wherever a run takes them."""

import io
import json
import zipfile

import pandas as pd
import plotly.graph_objects as go
import pytest
from matplotlib.figure import Figure
from PIL import Image

from workbench import Workbench, Workspace, WorkspaceError
from workbench.values.limits import Limits

SECRET = "sk-ant-api03-" + "a1B2c3D4" * 8


def png(colour):
    file = io.BytesIO()
    Image.new("RGB", (4, 3), colour).save(file, "png")
    return file.getvalue()


def line_chart():
    axes = Figure(figsize=(2, 2)).subplots()
    axes.plot([1, 3, 2])
    return axes


def test_each_version_comes_back_as_the_kind_that_was_written(workspace):
    seen = []
    workspace.on("write", lambda *_, content, **__: seen.append(content))
    for content in ("walrus", b"walrus", bytearray(b"\xff\0")):
        workspace.write("a", content)
    assert seen == [each.content for each in workspace.version_history("a")]
    assert seen == ["walrus", b"walrus", b"\xff\0"]
    assert workspace.knowledge_store.search("walrus") == []
    assert workspace.revert_to_version("a", 2).content == workspace.read("a") == b"walrus"
    assert workspace.revert_to_version("a", 1).content == "walrus"
    assert len(workspace.knowledge_store.search("walrus")) == 1


def test_a_picture_is_an_image_and_an_ordinary_file(on_disk, base):
    assert on_disk.write("a.png", png("red")).artifact_type == "image"
    assert on_disk.write("b.png", png("red"), "text").artifact_type == "text"
    assert on_disk.write("c.png", "not a picture").artifact_type == "text"
    assert (base / "a.png").read_bytes() == Workspace(base).read("a.png") == png("red")


def test_the_size_limit_holds_for_bytes_and_objects():
    workspace = Workspace(limits=Limits(artifact_bytes=4))
    for content in (b"12345", pd.DataFrame({"long": [1]})):
        with pytest.raises(WorkspaceError, match="limit of 4 bytes"):
            workspace.write("a", content)


def test_a_table_is_written_in_the_format_of_its_suffix():
    frame, write = pd.DataFrame({"city": ["Köln", "a,b"], "n": [1, 2]}), Workspace().write
    table = write("a.CSV", frame)
    assert (table.content, table.artifact_type) == ('city,n\nKöln,1\n"a,b",2\n', "csv")
    assert write("b.tsv", frame[frame.n < 2]).content.startswith("city\tn\n")
    by_year = pd.DataFrame({"sales": [3, 7]}, index=[2020, 2021])
    assert write("years.csv", by_year).content == ",sales\n2020,3\n2021,7\n"
    assert write("range.csv", by_year.set_axis(range(2020, 2022))).content.endswith("2021,7\n")
    assert json.loads(write("years.json", by_year).content)[0] == {"index": 2020, "sales": 3}
    assert write("c", frame.groupby("n").city.count()).content == "n,city\n1,1\n2,1\n"
    assert json.loads(write("d.json", frame.set_index("city")).content) == frame.to_dict("records")
    assert pd.read_parquet(io.BytesIO(write("e.parquet", frame).content)).equals(frame)


def test_a_frame_as_json_loses_no_digit():
    floats = [1.23456789012345e-12, 0.1 + 0.2, 5e-324, 1.7976931348623157e308]
    moment = "2026-01-02T03:04:05.123456789"
    frame = pd.DataFrame(
        {
            "plain": floats,
            "nullable": pd.array([*floats[:3], None], dtype="Float64"),
            "single": pd.array([0.1, 1e-12, float("nan"), float("inf")], dtype="float32"),
            "nested": [{"in": [each, "é"]} for each in floats],
            "whole": [2**63 - 1] * 4,
            "at": pd.to_datetime([moment] * 4),
        },
        index=pd.Index(floats, name="key"),
    )
    rows = json.loads(Workspace().write("a.json", frame).content)
    assert {key: [row[key] for row in rows] for key in rows[0]} == {
        "key": floats,
        "plain": floats,
        "nullable": [*floats[:3], None],
        "single": [0.1, 1e-12, None, None],
        "nested": frame.nested.tolist(),
        "whole": [2**63 - 1] * 4,
        "at": [moment] * 4,
    }
    assert Workspace().write("none.json", frame[:0]).content == "[]"


def test_figures_and_pictures_are_written_in_the_format_of_their_suffix():
    write = Workspace().write
    bars = write("bars.json", go.Figure(go.Bar(y=[1, 2])))
    assert (bars.artifact_type, json.loads(bars.content)["data"][0]["y"]) == ("json", [1, 2])
    for name, value, kind in [
        ("axes", line_chart(), "PNG"),
        ("figure.jpg", line_chart().figure, "JPEG"),
        ("picture", Image.new("RGB", (4, 3)), "PNG"),
        ("picture.gif", Image.new("RGB", (4, 3)), "GIF"),
    ]:
        artifact = write(name, value)
        assert artifact.artifact_type == "image"
        assert Image.open(io.BytesIO(artifact.content)).format == kind
    first, second = (write("a.svg", line_chart()).content for _ in range(2))
    assert "<svg" in first
    assert first == second


@pytest.mark.parametrize("value", [pd.DataFrame(), go.Figure(), Figure(), Image.new("1", (1, 1))])
def test_a_suffix_that_does_not_suit_the_object_is_refused(value):
    workspace = Workspace()
    with pytest.raises(WorkspaceError, match=rf"this {type(value).__name__} as 'a\.docx': \w"):
        workspace.write("a.docx", value)
    assert len(workspace) == 0


def test_bytes_pass_through_moments_comparisons_bundles_and_replays(tmp_path):
    def agent(wb):
        @wb.effect
        def draw():
            wb.workspace.write("chart.png", png("blue"))

        before = wb.workspace.read("chart.png")
        draw()
        return before, wb.workspace.read("chart.png")

    with Workbench(store=tmp_path / "store") as wb, Workbench() as other:
        with wb.record("first") as first:
            wb.workspace.write("chart.png", png("red"))
        with wb.record("second") as run:
            agent(wb)
        assert run.at(0).artifacts() == {"chart.png": png("red")}
        difference = first.diff(run)
        assert difference.artifacts[0].b.content == png("blue")
        assert "binary" in difference._repr_html_()
        run.export(tmp_path / "run.wbrun")
        with other.replay(other.load(tmp_path / "run.wbrun")) as replay:
            assert agent(other) == (png("red"), png("blue"))
        assert replay.at().artifacts() == {"chart.png": png("blue")}


def test_an_export_hides_a_secret_in_bytes_but_leaves_pictures_whole(tmp_path):
    with Workbench(redact=["IHDR"]) as wb, Workbench() as other:
        wb.workspace.write("dump", b"\xff\0 " + SECRET.encode())
        wb.workspace.write("a.png", png("red"))
        wb.run.export(tmp_path / "run.wbrun")
        with zipfile.ZipFile(tmp_path / "run.wbrun") as bundle:
            assert not any(SECRET.encode() in bundle.read(name) for name in bundle.namelist())
        shared = other.load(tmp_path / "run.wbrun").at().artifacts()
    assert shared["dump"].startswith(b"\xff\0 ")
    assert shared["a.png"] == png("red")
