"""results.xlsx, as another library reads it."""

import zipfile

import metashard
import openpyxl
import pytest
from metashard.results import workbook
from metashard.workflow import resources


def written(path, values):
    workbook.write_workbook(path, {"findings": (["value"], [{"value": value} for value in values])})
    return openpyxl.load_workbook(path, rich_text=False)


def test_the_sheets_hold_the_tables_with_numbers_as_numbers(example):
    results, book = (
        metashard.load_results(example / "results"),
        openpyxl.load_workbook(example / "results/results.xlsx"),
    )
    assert book.sheetnames == ["summary", "findings", "declarations"]
    for sheet, table in zip(book, (results.summary, results.abundance, results.declarations)):
        heading, *rows = sheet.values
        assert list(heading) == table.column_names
        for row, expected in zip(rows, table.to_pylist(), strict=True):
            assert list(row) == pytest.approx([None if value == "" else value for value in expected.values()])


def test_text_stays_text(tmp_path):
    texts = ["=1+1", "{=SUM(A1)}", "+49", "@a", "007", "1e5", "https://example.org", "<r>a & b</r>", " Käse ", "#N/A"]
    cells = [row[0] for row in written(tmp_path / "a.xlsx", texts)["findings"].iter_rows(min_row=2)]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [(text, "s", None) for text in texts]


def test_what_excel_cannot_hold(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS", 3)
    book = written(tmp_path / "a.xlsx", [2**62 + 1, float("nan"), "x" * 40_000, 0.5])
    assert [[row[0] for row in sheet.values] for sheet in book] == [
        ["value", str(2**62 + 1), None, "x" * 32_766 + "\N{HORIZONTAL ELLIPSIS}"],
        ["value", 0.5],
    ]


def test_no_byte_comes_from_the_clock(tmp_path):
    properties = written(tmp_path / "a.xlsx", ["a", 1]).properties
    assert (properties.created.year, properties.modified.year) == (2000, 2000)
    assert {member.date_time[0] for member in zipfile.ZipFile(tmp_path / "a.xlsx").infolist()} == {1980}


def test_the_report_job_writes_the_same_bytes_with_several_threads(project, monkeypatch):
    project.list_samples("beef", "salami")
    alone = project.run_jobs()
    monkeypatch.setattr(resources, "report_threads", lambda run: 3)
    assert "results.xlsx" in alone
    assert project.run_jobs(results=project.folder / "threaded") == alone
