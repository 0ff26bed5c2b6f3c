"""Workbooks as people keep them: with dates, merged cells and further sheets."""

import json

import pytest
from cli_support import answer, refusal, run
from file_writers import save_zip

HEADER = ["bag_id", "label", "a", "b"]
ROWS = [[f"S{i // 3}", ("normal", "tumour")[i // 3 % 2], i % 7 / 2, i % 5] for i in range(24)]


def save_sheets(path, *sheets, merged=(), settings=""):
    """A cell that is a tuple is a date, and None is blank. `merged` is of the last sheet."""

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c s="1"><v>{value[0]}</v></c>' if isinstance(value, tuple) else f"<c><v>{value}</v></c>"

    entries = {"xl/styles.xml": '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>'}
    for i, rows in enumerate(sheets):
        data = "".join(f"<row>{''.join('<c/>' if one is None else cell(one) for one in row)}</row>" for row in rows)
        merges = "".join(f'<mergeCell ref="{one}"/>' for one in merged if i == len(sheets) - 1)
        entries[f"xl/{i}.xml"] = (
            f"<worksheet><sheetData>{data}</sheetData><mergeCells>{merges}</mergeCells></worksheet>"
        )
    listed = "".join(f'<sheet name="sheet{i}" r:id="{i}"/>' for i in range(len(sheets)))
    relations = "".join(f'<Relationship Id="{i}" Target="{i}.xml"/>' for i in range(len(sheets)))
    relations += '<Relationship Id="s" Type="x/styles" Target="styles.xml"/>'
    entries["xl/workbook.xml"] = f"<workbook><workbookPr {settings}/><sheets>{listed}</sheets></workbook>"
    entries["xl/_rels/workbook.xml.rels"] = f"<Relationships>{relations}</Relationships>"
    return save_zip(path, entries)


@pytest.fixture
def plain(tmp_path):
    return answer("inspect", save_sheets(tmp_path / "plain.xlsx", [HEADER, *ROWS]))


def test_merged_cells_hold_for_all_their_rows_and_a_merged_title_is_no_header(tmp_path, plain):
    rows = [row if i % 3 == 0 else [None, None, *row[2:]] for i, row in enumerate(ROWS)]
    merged = ["A1:D1", *(f"{column}{top}:{column}{top + 2}" for column in "AB" for top in range(3, 27, 3))]
    assert answer("inspect", save_sheets(tmp_path / "m.xlsx", [["Cohort"], HEADER, *rows], merged=merged)) == plain


@pytest.mark.parametrize(
    "notes",
    [
        [["Read me"], ["Slides of 2021, as exported"]],
        [["Author", "the lab"], ["Version", 2]],
        [["column", "meaning"], ["bag_id", "the slide"], ["label", "its diagnosis"]],
    ],
)
def test_the_sheet_that_names_the_bags_is_the_table(tmp_path, plain, notes):
    assert answer("inspect", save_sheets(tmp_path / "two.xlsx", notes, [HEADER, *ROWS])) == plain


@pytest.mark.parametrize(("settings", "days"), [("", 44259), ('date1904="1"', 42797)])
def test_a_date_is_no_measurement(tmp_path, settings, days):
    rows = [[*HEADER, "seen"], *([*row, (days + i // 3,)] for i, row in enumerate(ROWS))]
    book = save_sheets(tmp_path / "dates.xlsx", rows, settings=settings)
    refusal("inspect", book, says=['"seen"', "2021-03-04", "--ignore"])
    run("convert", book, "--columns", "seen", "--output", tmp_path / "out")
    assert json.loads((tmp_path / "out/bags.json").read_text())["bags"][1]["columns"] == {"seen": "2021-03-05"}
