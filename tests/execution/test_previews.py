import asyncio
import io
import zipfile
from dataclasses import replace

import pytest
from PIL import Image

from tests.execution.helpers import Sleeper, refusal, until
from tests.support.needs import program
from workbench import ExecutionLimits
from workbench.sandbox.bubblewrap import BubblewrapProvider

COLOURS = ["red", "lime", "blue"]
SCHEMAS = "http://schemas.openxmlformats.org"
RELATIONS = f"{SCHEMAS}/officeDocument/2006/relationships"


def picture(kind, *colours):
    first, *rest = [Image.new("RGB", (40, 40), colour) for colour in colours]
    file = io.BytesIO()
    first.save(file, kind, **({"save_all": True, "append_images": rest} if rest else {}))
    return file.getvalue()


def colours(result):
    """For each image, which of red, green and blue it shows in full strength."""
    found = []
    for each in result.images:
        image = Image.open(io.BytesIO(each.data)).convert("RGB")
        pixels = [p for count, p in image.getcolors(2**24) if count > 200 and sorted(p)[1] < 40]
        found.append({COLOURS[p.index(max(p))] for p in pixels if max(p) > 220})
    return found


async def promoted(ws, name, data):
    upload = await ws.upload(data, filename=name)
    await ws.import_files([{"file_id": upload.file_id, "path": name}])
    return (await ws.promote_artifact(name)).artifact_id


def package(main, kind, parts, relations=()):
    def related(targets):
        items = "".join(
            f'<Relationship Id="r{n}" Type="{RELATIONS}/{role}" Target="{target}"/>'
            for n, (role, target) in enumerate(targets)
        )
        return (
            f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{items}</Relationships>'
        )

    types = (
        f'<Types xmlns="{SCHEMAS}/package/2006/content-types"><Default Extension="xml" '
        'ContentType="application/xml"/><Default Extension="rels" ContentType="application/'
        f'vnd.openxmlformats-package.relationships+xml"/><Override PartName="/{main}" ContentType='
        f'"application/vnd.openxmlformats-officedocument.{kind}.main+xml"/></Types>'
    )
    parts |= {"[Content_Types].xml": types, "_rels/.rels": related([("officeDocument", main)])}
    parts[main.replace("/", "/_rels/") + ".rels"] = related(relations)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def workbook():
    """The sheet One has a red cell. Bob's has a green cell, above a blue one."""
    ns = f'xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{RELATIONS}"'
    fills = "".join(
        f'<fill><patternFill patternType="solid"><fgColor rgb="FF{rgb}"/></patternFill></fill>'
        for rgb in ("FFFFFF", "FF0000", "00FF00", "0000FF")
    )
    formats = "".join(f'<xf fillId="{n}" applyFill="1"/>' for n in range(4))
    parts = {
        "xl/workbook.xml": f'<workbook {ns}><sheets><sheet name="One" sheetId="1" r:id="r0"/>'
        '<sheet name="Bob\'s" sheetId="2" r:id="r1"/></sheets></workbook>',
        "xl/s.xml": f"<styleSheet {ns}><fonts><font/></fonts><fills>{fills}</fills>"
        "<borders><border/></borders>"
        f"<cellStyleXfs><xf/></cellStyleXfs><cellXfs>{formats}</cellXfs></styleSheet>",
    }
    for name, styles in (("a", [1]), ("b", [2, 3])):
        rows = "".join(
            f'<row r="{n}"><c r="A{n}" s="{s}"><v>1</v></c></row>' for n, s in enumerate(styles, 1)
        )
        parts[f"xl/{name}.xml"] = f"<worksheet {ns}><sheetData>{rows}</sheetData></worksheet>"
    relations = [("worksheet", "a.xml"), ("worksheet", "b.xml"), ("styles", "s.xml")]
    return package("xl/workbook.xml", "spreadsheetml.sheet", parts, relations)


def document():
    body = '<p><pPr><shd w:val="clear" w:fill="FF0000"/></pPr><r><t>Hello</t></r></p>'
    ns = f"{SCHEMAS}/wordprocessingml/2006/main"
    xml = f'<document xmlns="{ns}" xmlns:w="{ns}"><body>{body}</body></document>'
    return package("word/document.xml", "wordprocessingml.document", {"word/document.xml": xml})


def slides():
    """A red slide that is hidden, a green one and a blue one."""
    ns = f'xmlns="{SCHEMAS}/presentationml/2006/main" xmlns:r="{RELATIONS}"'
    ns += f' xmlns:a="{SCHEMAS}/drawingml/2006/main"'
    ids = "".join(f'<sldId id="{256 + n}" r:id="r{n}"/>' for n in range(3))
    parts = {
        "ppt/presentation.xml": f"<presentation {ns}><sldIdLst>{ids}</sldIdLst>"
        '<sldSz cx="9144000" cy="6858000"/></presentation>'
    }
    for n, rgb in enumerate(("FF0000", "00FF00", "0000FF")):
        parts[f"ppt/{n}.xml"] = (
            f'<sld {ns} show="{int(n > 0)}"><cSld><bg><bgPr><a:solidFill><a:srgbClr val="{rgb}"/>'
            "</a:solidFill></bgPr></bg><spTree/></cSld></sld>"
        )
    relations = [("slide", f"{n}.xml") for n in range(3)]
    return package("ppt/presentation.xml", "presentationml.presentation", parts, relations)


async def test_images_are_shown_by_their_content_without_being_promoted(wb, ws):
    files = {f"a.{kind}": picture(kind, "red") for kind in ("png", "jpeg", "webp", "gif")}
    files |= {"fake.png": b"text", "a.pdf": picture("pdf", "red")}
    await ws.import_files([await ws.upload(data, filename=name) for name, data in files.items()])
    result = await ws.preview_images(paths=[f"inputs/{name}" for name in files])
    assert [each.mime_type[6:] for each in result.images] == ["png", "jpeg", "webp", "gif"]
    assert [each.data for each in result.images] == list(files.values())[:4]
    assert (result.status, len(result.warnings), wb.workspace.list()) == ("ready", 2, [])
    assert set(result.as_json()["images"][0]) == {"sourceArtifactId", "imageArtifactId", "mimeType"}
    few = await ws.preview_images(paths=["inputs/a.png", "inputs/a.gif"], max_images=1)
    assert (len(few.images), few.warnings[0].code) == (1, "max_images")
    assert (await ws.preview_images(path="inputs/fake.png")).status == "unsupported"
    assert "no artifact" in (await refusal(ws.preview_images(artifact_id="art_1"))).message


async def test_a_pdf_is_rendered_in_the_background(wb):
    program("pdftoppm")
    ws = wb.execution("chat", limits=ExecutionLimits(preview_wait_seconds=0))
    pdf = await promoted(ws, "r.pdf", picture("pdf", *COLOURS))
    broken = await promoted(ws, "broken.pdf", b"%PDF-1.4 and no more")

    async def rendered(artifact, **options):
        async def look():
            result = await ws.preview_images(artifact_id=artifact, **options)
            return result.status != "pending" and result

        return await until(look, "the pages")

    sleeper = Sleeper()
    busy = [wb.execution(f"busy-{n}").exec(sleeper.command) for n in range(4)]
    busy = asyncio.gather(*busy)
    await sleeper.started(4)
    assert (await ws.preview_images(artifact_id=pdf, max_images=2)).status == "pending"
    sleeper.wake()
    await busy
    first = await rendered(pdf, max_images=2)
    assert (colours(first), first.warnings[0].code) == ([{"red"}, {"lime"}], "max_images")
    last = await rendered(pdf, pages=[3, 9])
    assert (colours(last), last.warnings[0].code) == ([{"blue"}], "page_out_of_range")
    failed = await rendered(broken)
    assert (failed.status, failed.error_code) == ("failed", "render_failed")
    await ws.delete()
    assert not list((wb.store_path / "execution/areas").iterdir())


@pytest.mark.parametrize(
    ("name", "make", "options", "expected"),
    [
        ("a.docx", document, {}, [{"red"}]),
        ("a.pptx", slides, {"slides": [2]}, [{"lime"}]),
        ("a.xlsx", workbook, {"sheets": ["bob's"], "ranges": ["a2"]}, [{"blue"}]),
    ],
)
async def test_office_files_are_rendered_by_libreoffice(wb, name, make, options, expected):
    program("soffice")
    ws = wb.execution("chat", limits=ExecutionLimits(preview_wait_seconds=200))
    result = await ws.preview_images(artifact_id=await promoted(ws, name, make()), **options)
    assert (result.status, result.warnings, colours(result)) == ("ready", [], expected)


async def test_a_missing_renderer_or_sheet_is_named(wb, tmp_path):
    programs = tmp_path / "bin"
    programs.mkdir()

    class Bare(BubblewrapProvider):
        def run(self, command, **options):
            bare = replace(command, env={"PATH": str(programs)}, readable=[programs])
            return super().run(bare, **options)

    ws = wb.execution("chat", sandbox=Bare(), limits=ExecutionLimits(preview_wait_seconds=200))
    sheet = await promoted(ws, "a.xlsx", workbook())
    for package_name in ("poppler-utils", "libreoffice"):
        result = await ws.preview_images(artifact_id=sheet)
        assert (result.status, result.error_code) == ("unsupported", "renderer_missing")
        assert f"apt install {package_name}" in result.warnings[0].message
        (programs / "pdftoppm").touch(0o755)
    error = await refusal(ws.preview_images(artifact_id=sheet, sheets=["Two"]))
    assert "It has: One, Bob's" in error.message
