import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import klweights as klw

EXAMPLES = Path(__file__).parent.parent / "examples"
FILES = Path(__file__).parent / "files"
LEVELS = [3.52, 4, 3.6]


def read(text, column=None, **options):
    return klw.read_column(io.BytesIO(text.encode()), column, **options)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.csv")), ids=lambda path: path.stem)
def test_examples_read_without_options(path):
    if path.name in (EXAMPLES / "README.md").read_text("utf-8").partition("With covariates")[2]:
        pd.testing.assert_frame_equal(klw.read_table(path), pd.read_csv(path), check_dtype=False)
        return
    expected = pd.read_csv(path).iloc[:, -1]
    column = klw.read_column(path)
    assert (column.name, column.n_skipped) == (expected.name, expected.isna().sum())
    np.testing.assert_array_equal(column, expected.dropna())


@pytest.mark.parametrize(
    "text",
    [
        "3.52\n4\n3.6",
        "3,52\n4\n3,6\n",
        "level\n3,52\n4,0\n3,6\n",
        "Level, m\n3,52\n4\n3,6\n",
        '"level"\n"3,52"\n"4"\n"3,6"\n',
        "level;\n3,52;\n4;\n3,6;\n",
        "level,\n3.52,\n4,\n3.6,\n,\n,\n",
        " level \n\t3.52 \n\xa04\n+36e-1\n",
        "Sea levels at Dover\nlevel\n3.52\n4\n3.6\n",
        "Dover, 1912 to 1914\n\nlevel\n3,52\n4\n3,6\n",
        "# made by a logger\n# level\n3.52\n4\n3.6\n",
        "year,level\r1912,3.52\r1913,4\r1914,3.6\r",
        "year,level\r\r\n1912,3.52\r\r\n1913,4\r\n1914,3.6\n\x1a",
        "1912,3.52\n1913,4\n1914,3.6\n",
        "Dover\n1912,3.52\n1913,4\n1914,3.6\n",
        "Dover, England\nin m, at high tide\nyear;level\n1912;3,52\n1913;4\n1914;3,6\n",
        "Station,1234\nExported,2024-01-05\n\nyear,level\n1912,3.52\n1913,4\n1914,3.6\n",
        "sep=;\nyear;level\n1912;3,52\n1913;4\n1914;3,6\n",
        'year, level\n1912, "3,52"\n1913, "4" \n\n1914, "3,6"\n',
        "level\tyear\n3,52\t1914\n4\t1912\n3,6\t1914\n",
        "Table 1\nlevel\n3.52\n4\n3.6\n",
        ",level\n,3.52\n,4\n,3.6\n",
        "Info,Info\ndate,level\n2020-01-05,3.52\n2020-01-06,4\n2020-01-07,3.6\n",
        "```csv\nlevel\n3.52\n4\n3.6\n```\n",
        "year|level\n1912|3.52\n1913|4\n1914|3.6\n",
        "# year level\n 1912   3.52\n 1913   4\n 1914   3.6\n",
        "year level\n1912 3,52\n1913 4\n1914 3,6\n",
        '"level"\n"1" 3.52\n"2" 4\n"3" 3.6\n',
        ",0\n0,3.52\n1,4.0\n2,3.6\n",
        ",year,level\n0,1912,3.52\n1,1920,4.0\n2,1931,3.6\n",
        "date,level\n2020-01-05,3.52\n2020-01-06,4\n2020-01-07,3.6\n",
        "05.01.2020;3,52\n06.01.2020;4\n07.01.2020;3,6\n",
        "when,level\n2020-01-05 12:00,3.52\n2020-01-05 13:00,4\n2020-01-05 14:00,3.6\n",
        'year,level,note\n1912,3.52,a;b\n1913,4,"two\nlines"\n1914,3.6\nSource: the harbour\n',
        "name,level\nAda,3.52\nBo,4\nMax,3.6\n",
        "year,level\n1911,NA\n1912,3.52\n1913,4\n1914,3.6\n1915,\n1916,nan\n1917,#N/A\n1918\n",
    ],
)
def test_saved_forms_give_the_same_values(text):
    assert read(text).values.tolist() == LEVELS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_keep_the_name(encoding):
    column = klw.read_column(
        io.BytesIO("année;Höhe °C\r\n1912;3,52\r\n1913;4\r\n1914;3,6\r\n".encode(encoding))
    )
    assert (column.name, column.values.tolist()) == ("Höhe °C", LEVELS)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1\n2\n3\n", {}, [1, 2, 3]),
        ("year\n1990\n1991\n1992\n", {}, [1990, 1991, 1992]),
        ("year,count\n1990,1\n1991,2\n1992,3\n", {}, [1, 2, 3]),
        ("1860,5\n1861,3\n1862,0\n", {}, [5, 3, 0]),
        ("x\n1,5\n2,25\n3,75\n", {}, [1.5, 2.25, 3.75]),
        ("4,03\n3,83\n", {}, [4.03, 3.83]),
        ("1,5\n2,25\n3,75\n", {"decimal": ","}, [1.5, 2.25, 3.75]),
        ("1,5\n2,25\n3,75\n", {"delimiter": ","}, [5, 25, 75]),
        ("1,5\n2,25\n3,75\n", {"column": 2}, [5, 25, 75]),
        ("x\n1,234\n12,500\n", {"decimal": "."}, [1234, 12500]),
        ("x\n1,234\n12,500\n", {"decimal": ","}, [1.234, 12.5]),
        ("x\n1.234\n12.500\n", {}, [1.234, 12.5]),
        ("x\n1.234\n12.500\n", {"decimal": ","}, [1234, 12500]),
        ('x\n"1,234"\n"2,345.5"\n', {}, [1234, 2345.5]),
        ("x\n1.234\n2.345,5\n", {}, [1234, 2345.5]),
        ("x\n1 234,5\n987\n12\u202f000\n", {}, [1234.5, 987, 12000]),
        ("x\n1'234.5\n−2\n", {}, [1234.5, -2]),
        ("a\tb\n1\t5\n7\t6\n", {"column": " B ", "delimiter": "tab"}, [5, 6]),
        ("Sea level,b\n1,5\n7,6\n", {"column": "sea_level"}, [1, 7]),
        ("site,2019\nA,3.5\nB,4\nC,5\n", {"header": True}, [3.5, 4, 5]),
        ("year,2,1\n1,5,6\n2,7,8\n", {"header": True, "column": "1"}, [6, 8]),
        ("2019\n3\n4\n5\n", {"header": False}, [2019, 3, 4, 5]),
        ("24h\n3\n4\n", {"header": True}, [3, 4]),
        ("Dover\nlevel\n3\n4\n", {"header": True}, [3, 4]),
        ("Dover\nlevel\n3\n4\n", {"column": "level"}, [3, 4]),
    ],
)
def test_readings(text, options, expected):
    assert read(text, **options).values.tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,5\n2,25\n3,75\n", "one number or two columns.*--decimal.*--delimiter"),
        ("Level, m\n3,52\n3,6\n", "one number or two columns"),
        ("Discoveries\n1860,5\n1861,3\n1862,0\n", "one number or two columns"),
        ("1 234\n5 678\n", "one number or two columns"),
        ("Site 1,35\nSite 2,40\n", "commas or at spaces"),
        ("x\n1,234\n12,500\n", "'1,234' could be a decimal mark or a thousands.*--decimal"),
        ("year;x\n1990;1.234\n1991;12.500\n", "thousands"),
        ("x\n1.234\n987\n", "thousands"),
        ("x\n1,5\n2.125\n", "thousands"),
        ("x\n1,5\n2.5\n", "'2.5' in row 3.*decimal mark is ','"),
        ("a,b\n1,5\n7,6\n", "several columns.*'a', 'b'.*--column"),
        ("year,a,b\n1990,1.5,<2\n1991,2.5,<3\n", "several columns"),
        ("year,level\n1990,\n1991,\n1992,\n", "looks like an index"),
        ("year,level\n1990,3 mm\n1991,4 mm\n1992,5 mm\n", "row 2.*not a number"),
        ("12a\n3\n4\n", "'12a' in row 1.*--header"),
        (",year,level\n0,1990,\n1,1991,\n2,1992,\n", "--column"),
        ("name,score\nAl,\nBo,absent\nCy,3\nDi,4\n", "'absent' in row 3"),
        ("sea level\nabout 4\n3\n", "row 2"),
        ("level (m)\nabc\n3\n", "row 2"),
        ("<0.5\n3\n4\n", "'<0.5' in row 1"),
        ("O.5\n3\n4\n", "'O.5' in row 1"),
        ("inf\n3\n4\n", "'inf' in row 1"),
        ("level\n12a\n3\n", "'12a' in row 2"),
        ("level\nabc\n3\n", "'abc' in row 2"),
        ("site,level\nA,oops\nB,3\nC,4\n", "'oops' in row 2"),
        ("year,level\n1990,oops\n1991,3.5\n1992,4\n", "'oops' in row 2"),
        ("Some title\n\nlevel\n3\n\n-\n4\n", "'-' in row 6"),
        ("level\n3\n1_000\n", "'1_000' in row 3"),
        ("level\n3\n1e999\n", "row 3.*too large"),
        ("level\n3.5 km\n400 m\n", "row 2.*not a number"),
        ("level\n3\n4\nSource: me\n", "row 4"),
        ("site,2019\nA,3.5\nB,4\nC,5\n", "names or values.*--header.*--no-header"),
        ("year,2019\n1990,3.5\n1991,4\n", "names or values"),
        ("year,level\n1990,3.5\n1991,4\n1992,3\nTotal,10.5\n", "row 5 is marked 'Total'"),
        ("site,level\nA,3.5\nB,4\nMean:,3.75\n", "row 4 is marked 'Mean:'"),
        ("level\n3\n4\n5\n6\n7\n\n25\n", "row 8 holds the total"),
        ("year,level\n1990,3.5\n1991,4,25\n1992,3\n", "row 3 has 3 cells where the header has 2"),
        ("year,level\n1990,3,5\n1991,4,25\n", "row 2 has 3 cells"),
        ("year,level\n1990,3.5\n1991;4\n1992,3\n1993,3\n", "row 3 has 1 cell"),
        ('year,level,note\n1990,3.5,"\n1991,4,"\n1992,3,\n', "quote in row 2"),
        ("year,x\n1990,3\n1991,4\n1992,9\n,16\n", "row 5 lacks the year"),
        ("year,x\n1990,3\n1991,4\n1992,9\nSumma,16\n", "row 5 lacks the year"),
        ("x\n€1,50\n€2,50\n", "'€1,50' in row 2"),
        ("1 2 3 4\n", "side by side"),
        ("", "empty"),
        ("year,level\n", "no values"),
        ("level\nNA\nNA\n", "no values"),
        ("a\0b\0\x01\x02", "neither"),
    ],
)
def test_doubtful_and_faulty_files_are_refused(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_bad_cell_far_from_both_ends_is_found():
    with pytest.raises(ValueError, match="'<0,5' in row 1002"):
        read("x\n" + "1,5\n" * 1000 + "<0,5\n" + "2,5\n" * 1000)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"column": "c"}, ValueError, "no column 'c'.*'a', 'A', 'b'"),
        ({"column": 0}, ValueError, "position from 1"),
        ({"column": " a"}, ValueError, "several columns are named"),
        ({"column": 1.5}, TypeError, "by name or by position"),
        ({"decimal": ";"}, ValueError, "--decimal"),
        ({"delimiter": ";;"}, ValueError, "--delimiter"),
        ({"header": 0}, TypeError, "True, False or None"),
        ({"sheet": 1}, ValueError, "not an xlsx"),
        ({"missing": [None]}, TypeError, "numbers or texts"),
        ({"keep": True}, TypeError, "numbers or texts"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        read("a,A,b\n1,2,3\n", **options)


def test_report_says_what_was_read_and_left(tmp_path):
    path = tmp_path / "dover.csv"
    path.write_text("Dover\n\nyear,level\n1912,3.52\n1913,NA\n1914,3.6\nSource: a book\n")
    column = klw.read_column(path)
    assert str(column) == (
        "Read 2 values from column 'level' of dover.csv; 1 empty or NA cell skipped; "
        "1 title row, 1 footnote, index column 'year' passed over"
    )
    assert (column.source, len(column)) == (str(path), 2)
    assert not np.asarray(column).flags.writeable
    assert np.array(column).flags.writeable


def test_empty_rows_of_a_lone_column_are_counted():
    assert read("x\n\n1\n\nNA\n2\n\n").n_skipped == 2


def test_several_columns_keep_their_rows_together():
    table = klw.read_columns(io.StringIO("a;b;c\n1,5;2;x\nNA;3;y\n4;5,5;\n"), ["B", 1])
    assert (table.values.tolist(), table.names, table.n_skipped) == (
        [[2, 1.5], [5.5, 4]],
        ("b", "a"),
        1,
    )
    with pytest.raises(ValueError, match="twice"):
        klw.read_columns(io.StringIO("a;b\n1;2\n"), ["a", 1])
    with pytest.raises(TypeError, match="list"):
        klw.read_columns(io.StringIO("a;b\n1;2\n"), "a")


def test_sources_that_cannot_be_read(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(ValueError, match="cannot be read"):
            klw.read_column(path)
    with pytest.raises(TypeError, match="path"):
        klw.read_column([1, 2])


def test_standard_input_loads_no_heavy_library():
    code = (
        "import sys, klweights as k; "
        "print(k.read_column('-'), {'pandas', 'numba', 'scipy'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], input="x\n1\n2\n".encode("utf-16"), capture_output=True
    )
    assert done.stdout.strip() == b"Read 2 values from column 'x' of standard input set()"


def test_limits():
    class Endless:
        def read(self, size):
            return b"1" * size

    with pytest.raises(ValueError, match="limit of 50 MB"):
        klw.read_column(Endless())
    with pytest.raises(ValueError, match="2,000,000 rows"):
        read("1\n" * 2_000_001)
    with pytest.raises(ValueError, match="10,000,000 cells"):
        read("1;2\n" * 2000 + "1;" * 6000)
    with pytest.raises(ValueError, match="16,384 columns"):
        read("1;" * 20_000)
