import gzip
import io
from datetime import date, datetime, time, timedelta

import pytest
import time_machine
import xlsxwriter
import xlwt

from cellwatch.errors import CellwatchError
from cellwatch.jobs.labelling import record_label
from cellwatch.jobs.sync import release_due_rows
from cellwatch.plant.labels import Label
from cellwatch.sources import sheets
from tests.historians import aside, exported, import_file, reading, stored
from tests.support import at

NAMES = ("temperature", "molecular_ratio", "metal_level")
EXPECTED = [("0101", "2024-03-25T00:00", 950.5, 2.52, 250), ("102", "2024-03-25T00:00", 948, None, 233)]
HEADER = "cell,time,temperature,molecular_ratio,metal_level"
ROWS = "0101,2024-03-25,950.5,2.52,250\n102,2024-03-25,948,,233\n"
CHINESE = ["槽号", "日期", "电解温度(℃)", "分子比", "铝水平（cm）"]
DAY = date(2024, 3, 25)
CELLS = [["0101", DAY, 950.5, 2.52, 25], [102, DAY, 948, None, 23.3]]


def workbook(merged=None, hidden=(), **named_sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in named_sheets.items():
            sheet = book.add_worksheet(name)
            if merged:
                sheet.merge_range(merged, "")
            for at_row, row in enumerate(rows):
                sheet.write_row(at_row, 0, row)
            if name in hidden:
                sheet.hide()
    return file.getvalue()


def old_workbook(rows):
    book, file = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("日报")
    for line, row in enumerate(rows):
        for column, value in enumerate(row):
            sheet.write(line, column, value, xlwt.easyxf(num_format_str="yyyy-mm-dd" if value == DAY else "General"))
    book.save(file)
    return file.getvalue()


SAVED_AS = {
    "clean": f"{HEADER}\n{ROWS}",
    "windows": f"\ufeff{HEADER}\n{ROWS}".replace("\n", "\r\n"),
    "titles and totals": f"Pot report, March\n\n{HEADER}\n,,,,\n{ROWS}{HEADER}\nTotal,,1898.5,2.52,483\n",
    "semicolons": f"sep=;\n{HEADER}\n{ROWS}".replace(",", ";").replace(".", ",").replace("2024-03-25", "25.03.2024"),
    "tabs": f"{HEADER}\n{ROWS}".replace(",", "\t"),
    "units below": f"{HEADER}\n,,°C,-,cm\n{ROWS}".replace("250", "25").replace("233", "23.3"),
    "two header rows": f"槽号,日期,工艺参数,,\n,,电解温度,分子比,铝水平\n{ROWS}",
    "gzip": gzip.compress(f"{HEADER}\n{ROWS}".encode()),
    "xlsx": workbook(封面=[["日报"]], 数据=[["电解车间日报"], [], CHINESE, *CELLS, ["合计", None, 1898.5]]),
    "xls": old_workbook([["电解车间日报"], CHINESE, *CELLS]),
    "merged date": workbook("B2:B3", 数据=[CHINESE, CELLS[0], [102, None, 948, None, 23.3]]),
    "hidden old sheet": workbook(hidden=["old"], new=[CHINESE, *CELLS], old=[CHINESE, [102, DAY, 900]]),
    "sheet per source": workbook(
        a=[row[:3] for row in (CHINESE, *CELLS)], b=[row[:2] + row[3:] for row in (CHINESE, *CELLS)]
    ),
    "signed report": "Bericht 25.03.2024\npot,temp,ratio,metal height\n"
    + ROWS.replace(",2024-03-25", "")
    + "制表：张三,审核：李四\nPrinted 2024-03-26",
    "date in title": workbook(a=[["2024年3月25日 日报"], *([row[0], *row[2:]] for row in (CHINESE, *CELLS))]),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_same_as_a_clean_one(empty, name):
    assert import_file(empty, SAVED_AS[name]).rejected.empty
    assert stored(empty, *NAMES) == EXPECTED


@pytest.mark.parametrize("written", ["1101.0", '"1,101"', "1.101E+03", "１１０１", "'1101", " 1101 "])
def test_a_cells_number_survives_a_spreadsheet(empty, written):
    import_file(empty, f"cell,time,temperature\n{written},2024-03-25,950\n#REF!,2024-03-25,950")
    assert [row[0] for row in stored(empty)] == ["1101"]


def test_what_is_ignored_is_named(empty):
    done = import_file(empty, workbook(封面=[["日报"]], 数据=[[*CHINESE, "加料次数"], *CELLS, ["平均", None, 949]]))
    remarks = ["Ignored columns: 加料次数.", "Ignored sheets: 封面.", "Lines skipped as totals, titles or headers: 4."]
    assert list(done.remarks()) == remarks


def test_a_second_import_changes_nothing_and_a_blank_erases_nothing(service):
    import_file(service, SAVED_AS["clean"])
    assert import_file(service, SAVED_AS["xlsx"]).outcome() == "0 new readings, 0 corrected, 2 unchanged."
    import_file(service, "槽号,日期,电解温度,分子比\n102,20240325,,2.4")
    assert stored(service, *NAMES)[1] == ("102", "2024-03-25T00:00", 948, 2.4, 233)


def test_each_rejection_has_its_line_and_the_last_of_two_rows_wins(service):
    rows = ["1,2024-03-25,950", '1,2024-03-25,951,"two\nlines"', "2,never,950", ",2024-03-25,950", "3,2024-03-25,hot"]
    done = import_file(service, "\n".join(["cell,time,temperature,remark", *rows, "4,2024-03-25,950,5,x"]))
    expected = [[2, "repeated"], [5, "no_time"], [6, "no_cell"], [7, "not_a_number"], [8, "extra_values"]]
    assert done.rejected[["line", "reason"]].to_numpy().tolist() == expected
    assert [(row[0], row[2]) for row in stored(service, "temperature")] == [("1", 951), ("3", None)]
    assert sum(aside(service).values()) == 5


def test_date_and_time_may_have_a_column_each(empty):
    rows = [[1, DAY, time(16), 950], [2, DAY, "8:30", 950], [3, DAY, None, 950]]
    import_file(empty, workbook(a=[["槽号", "日期", "时间", "槽温"], *rows]))
    assert [row[1][11:] for row in stored(empty)] == ["16:00", "08:30", "00:00"]


def test_excels_midnight_is_a_time_among_times_and_a_date_among_dates(empty):
    service, header = reading(empty, shifts=["08:00"]), ["cell", "time", "temperature"]
    import_file(
        service, workbook(a=[header, [1, DAY, 950], [2, datetime(2024, 3, 25, 16), 950]], b=[header, [3, DAY, 950]])
    )
    assert [row[1][11:] for row in stored(service)] == ["00:00", "16:00", "08:00"]


def test_the_encoding_is_the_plants_unless_the_import_says_otherwise(empty):
    content = f"槽号,日期,电解温度,分子比,铝水平\n{ROWS}".encode("gb18030")
    with pytest.raises(CellwatchError, match=r"not utf-8 text\. Set encoding"):
        import_file(empty, content)
    assert import_file(empty, content, encoding="gb18030").saved.new == 2
    assert import_file(reading(empty, encoding="gb18030"), content).saved.unchanged == 2


def test_unusual_headers_and_units_can_be_given(empty):
    content = "No,When (UTC),Al\n1,2024-03-25 00:00,25"
    options = {"columns": {"cell": "No", "time": "When (UTC)", "metal_level": "Al"}, "timezone": "UTC"}
    assert "If they are in cm" in next(import_file(empty, content, **options).warnings())
    import_file(empty, content, units={"metal_level": "cm"}, **options)
    assert stored(empty, "metal_level") == [("1", "2024-03-25T08:00", 250)]


def test_a_row_from_the_future_is_kept_until_it_is_due(service):
    ahead = datetime.now() + timedelta(days=5)
    import_file(service, f"cell,time,temperature\n1,{ahead:%F},950")
    release_due_rows(service)
    assert (stored(service), aside(service)) == ([], {("", "early"): 1})
    with time_machine.travel(ahead):
        release_due_rows(service)
    assert (len(stored(service)), aside(service)) == (1, {})


def far_apart():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "cell")
        sheet.write("XFD1048576", 1)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        ("a,b\n1,2", "No header"),
        ("cell,temperature\n1,950", "No column is called time"),
        ("Printed 2024-03-25\ncell,when,temperature\n1,a,950\n1,b,951", "No column is called time"),
        ("cell,time,针振,噪声\n1,2024-03-25,1,2", "could both be needle_vibration"),
        ("cell,time,temperature (°F)\n1,2024-03-25,1742", "unit that is not known"),
        ("cell,time,temperature\n1,01/02/2024,950", "date_order"),
        (f'{HEADER}\n1,2024-03-24,"950\n{ROWS}', "quotation mark on line 2"),
        (SAVED_AS["xlsx"][:900], "damaged"),
        (SAVED_AS["xls"][:900], "damaged"),
        (far_apart(), "stray values"),
        (HEADER + "\n1,2024-03-25" * 200, "more than 100 rows"),
        (gzip.compress(b"," * 3 * 2**20), "larger than 2 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_refusal_names_its_cause_and_stores_nothing(empty, monkeypatch, content, message):
    monkeypatch.setattr(sheets, "MOST_ROWS", 100)
    monkeypatch.setattr(sheets, "MOST_TEXT_BYTES", 2 * 2**20)
    with pytest.raises(CellwatchError, match=message):
        import_file(empty, content)
    assert stored(empty) == []


LABELS = """槽号;日期;标注;操作员;过热度
1;2024-03-25;F;张伟;
1;2024-03-25; h ;张伟;8,5
1;2024-03-25;L;Li;
2;2024-03-25;X;Li;
"""


def test_labels_are_kept_per_operator_and_bad_ones_are_reported(service):
    done = import_file(service, f"{LABELS}2;2099-01-01;F;Li;", "labels")
    assert done.rejected[["line", "reason"]].to_numpy().tolist() == [
        [2, "repeated"],
        [5, "not_a_label"],
        [6, "future_label"],
    ]
    found = exported(service, "labels").fillna({"superheat": 0})[["operator", "label", "superheat"]]
    assert found.to_numpy().tolist() == [["Li", "L", 0], ["张伟", "H", 8.5]]
    assert "no readings: 1" in next(done.warnings())


def test_a_second_import_does_not_undo_a_withdrawal(service):
    import_file(service, LABELS, "labels")
    record_label(service, Label("1", at("2024-03-25").to_pydatetime(), None, "Li"))
    assert import_file(service, LABELS, "labels").saved.new == 0
    assert exported(service, "labels")["operator"].tolist() == ["张伟"]


def test_a_models_states_are_not_taken_for_labels(empty):
    with pytest.raises(CellwatchError, match="model's states"):
        import_file(empty, "cell,time,state,p_H\n1,2024-03-25,H,0.9", "labels")


@pytest.mark.parametrize("kind", ["readings", "labels"])
def test_a_header_alone_imports_nothing(empty, kind):
    assert import_file(empty, "cell,time,temperature,label\n", kind).is_empty


@pytest.mark.parametrize("second", ["metal_level,bath_level", "bath_level,voltage", "bath_level (cm),metal_level"])
def test_a_second_table_with_other_columns_is_refused(empty, second):
    text = f"cell,time,bath_level,metal_level\n1,2024-03-25,190,250\n\ncell,time,{second}\n2,2024-03-25,250,190"
    with pytest.raises(CellwatchError, match="Line 4 begins a table"):
        import_file(empty, text)


@pytest.mark.parametrize("below", ["槽号,日期,电解温度\n", "cell,problem,action\n"])
def test_the_header_in_other_words_or_a_table_of_remarks_is_no_obstacle(empty, below):
    import_file(empty, f"cell,time,temperature\n1,2024-03-25,950\n{below}2,2024-03-25,951\n1,leak,7")
    assert [(row[0], row[2]) for row in stored(empty, "temperature")] == [("1", 950), ("2", 951)]


def test_a_time_of_day_needs_no_colon(empty):
    import_file(empty, "cell,date,time,temperature\n1,2024-03-25,0630,950\n2,2024-03-25,830,950\n3,2024-03-25,16,950")
    assert [row[1][11:] for row in stored(empty)] == ["06:30", "08:30", "16:00"]


def test_rows_that_only_an_ignored_column_tells_apart_get_a_warning(empty):
    done = import_file(empty, "room,cell,time,temperature\n1,01,2024-03-25,950\n2,01,2024-03-25,960")
    assert "the shift or the room" in " ".join(done.warnings())


def test_a_daily_report_may_have_its_date_in_the_files_name_alone(empty):
    import_file(empty, "cell,temperature\n1,950", name="pots_2024-03-25.csv")
    import_file(empty, "Report of 2024-03-26\ncell,temperature\n1,951", name="saved 2024-04-01.csv")
    assert stored(empty, "temperature") == [("1", "2024-03-25T00:00", 950), ("1", "2024-03-26T00:00", 951)]


def test_reports_of_two_days_under_each_other_are_refused(empty):
    with pytest.raises(CellwatchError, match="one date for all rows"):
        import_file(empty, "".join(f"Report of 2024-03-2{n}\ncell,temperature\n{n},950\n" for n in (5, 6)))


def test_midnights_that_fall_in_the_production_day_before_get_a_warning(empty):
    text = "cell,time,temperature\n1,2024-03-25 00:00:00,950"
    assert not list(import_file(empty, text).warnings())
    assert "day before" in " ".join(import_file(reading(empty, shifts=["07:00"]), text).warnings())


def test_an_import_says_how_many_of_its_labels_have_been_corrected_since(service):
    first, second = (f"cell,time,label\n1,2024-03-25,{label}\n2,2024-03-25,F" for label in "HL")
    said = [" ".join(import_file(service, text, "labels").warnings()) for text in (first, second, first)]
    assert ["stay so: 1." in text for text in said] == [False, False, True]


def report(cells, day):
    return "cell,time,temperature\n" + "".join(f"{cell},2024-03-{day},950\n" for cell in cells.split())


@pytest.mark.parametrize(
    ("known", "written", "read_as"),
    [
        ("0101 0102 1101", "101 102 103 1101", "0101 0102 103 1101"),
        ("0101 0102", "101 0102", "0102 101"),
        ("0101 101", "101", "101"),
        ("0101 00101", "101", "101"),
    ],
    ids=["zeros lost", "others kept theirs", "both are cells", "two could be meant"],
)
def test_a_cell_gets_back_the_zeros_that_excel_dropped_where_only_one_can_be_meant(empty, known, written, read_as):
    import_file(empty, report(known, 24))
    import_file(empty, report(written, 25))
    assert [cell for cell, time in stored(empty) if "03-25" in time] == read_as.split()


def test_a_label_in_a_workbook_finds_its_cell_without_the_zeros_and_the_import_says_so(empty):
    import_file(empty, report("0101", 25))
    done = import_file(empty, workbook(labels=[["cell", "time", "label"], [101, DAY, "L"]]), "labels")
    assert exported(empty, "labels")["cell"].tolist() == ["0101"]
    assert list(done.remarks()) == ["Cells that had lost their leading zeros: 101 → 0101."]
