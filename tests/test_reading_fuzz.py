import io
import opcode
import zipfile

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from test_reading_workbooks import saved, workbook

import klweights as klw

quick = settings(max_examples=250, derandomize=True, deadline=None, database=None)

PIECES = [*'0159,,;\t \n\n\n\r."-e#|<', "1990", "1,234", "3.5", "NA", "x", "year", "Total", "sep=", "é", "\xa0", "²"]
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "column": st.sampled_from(["x", "", 1, 2]),
        "decimal": st.sampled_from(".,"),
        "delimiter": st.sampled_from(",; \t"),
        "header": st.booleans(),
    },
)
with zipfile.ZipFile(saved(workbook(Data=[["year", "x"], [1990, 1.5], [1991, 2.5]]))) as book:
    PARTS = {name: book.read(name) for name in book.namelist()}


def assert_values_or_clear_error(content, **options):
    try:
        column = klw.read_column(io.BytesIO(content), **options)
    except ValueError as error:
        cause, message = error.__context__, str(error)
    else:
        assert len(column) > 0
        assert np.isfinite(column.values).all()
        return
    assert "\n" not in message
    # The reader's own sentence, not a ValueError that escaped from int(), zip() or NumPy.
    origin = cause.__traceback__
    while origin.tb_next:
        origin = origin.tb_next
    assert origin.tb_frame.f_globals["__name__"].startswith("klweights.reading")
    assert origin.tb_frame.f_code.co_code[origin.tb_lasti] == opcode.opmap["RAISE_VARARGS"]


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join).map(str.encode) | st.binary(), OPTIONS)
def test_any_text_gives_values_or_a_clear_error(content, options):
    assert_values_or_clear_error(content, **options)


@quick
@given(
    st.sampled_from(["xl/worksheets/sheet1.xml", "xl/workbook.xml"]),
    st.integers(0, 900),
    st.text('<>"/09AZ-', max_size=4),
)
def test_a_damaged_workbook_gives_values_or_a_clear_error(damaged, at, insert):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, part in PARTS.items():
            archive.writestr(name, part[:at] + insert.encode() + part[at + 1 :] if name == damaged else part)
    assert_values_or_clear_error(file.getvalue())


@quick
@given(
    values=st.lists(
        st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(10**5), 10**5).map(lambda k: k / 100),
        min_size=3,
        max_size=12,
    ),
    delimiter=st.sampled_from([",", ";", "\t", " "]),
    decimal=st.sampled_from(".,"),
    title=st.sampled_from(["", "Levels at Dover, England\n\n", "Sea levels since 1912\n"]),
    flags=st.tuples(*[st.booleans()] * 4),
)
def test_a_written_table_is_read_exactly_or_an_option_is_asked_for(values, delimiter, decimal, title, flags):
    years, header, quotes, short = flags
    cells = [repr(value).removesuffix(".0" if short else "").replace(".", decimal) for value in values]
    if quotes or (years and delimiter == decimal):
        cells = [f'"{cell}"' for cell in cells]
    lines = [f"{1912 + i}{delimiter}{cell}" if years else cell for i, cell in enumerate(cells)]
    if header:
        lines.insert(0, f"year{delimiter}level" if years else "level")
    try:
        outcome = klw.read_column(io.StringIO((title if header else "") + "\n".join(lines))).values.tolist()
    except ValueError as error:
        outcome = str(error)
    assert outcome == values or "--" in outcome
