"""The arguments and options, most of which both commands share."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from ..text.exports import exported_from


class EngineName(StrEnum):
    pymc = "pymc"
    quadrature = "quadrature"


_METHODS = (
    f"One of {', '.join(exported_from('methods'))}, "
    'with any settings: "Bootstrap(m=n)", "SpikeAndSlab(slab=cauchy)".'
)

File = Annotated[
    str, Argument(metavar="FILE", help="CSV, TSV, plain numbers or xlsx; - is standard input.")
]
Hypotheses = Annotated[
    list[str] | None,
    Option(
        "--hypothesis",
        "-H",
        metavar="[NAME=]TEXT",
        help=(
            'Such as "null=Normal(mu=0)", "effect=Normal(mu=above(0))" or '
            """"differ=Normal(mu=linear('group'))". Repeat it for each."""
        ),
    ),
]
Gev = Annotated[bool, Option("--gev", help="The three GEV shapes: Gumbel, Frechet and Weibull.")]
Subsets = Annotated[
    str | None,
    Option(
        "--subsets",
        metavar="TEXT",
        help="""A hypothesis for each subset of some terms, as in "Normal(mu=['wt', 'hp'])".""",
    ),
]
Method = Annotated[
    list[str] | None,
    Option(
        "--method",
        "-M",
        metavar="TEXT",
        help=f"{_METHODS} By default, Bootstrap(components=integrated).",
    ),
]
Methods = Annotated[
    list[str] | None,
    Option(
        "--method",
        "-M",
        metavar="[LABEL=]TEXT",
        help=f"{_METHODS} Repeat it for each. By default, eight.",
    ),
]
Resamples = Annotated[
    int | None,
    Option(
        "--resamples", metavar="N", help="For each method that does not state its own n_resamples."
    ),
]
Engine = Annotated[
    EngineName | None,
    Option(
        "--engine",
        case_sensitive=False,
        help="For SpikeAndSlab. For up to 8 hypotheses, compare uses the slower pymc.",
    ),
]
Folds = Annotated[
    int, Option("--folds", metavar="K", help="Folds for the held-out score; 0 turns it off.")
]
Seed = Annotated[
    int | None,
    Option("--seed", metavar="N", help="Reproduces a run. Without it, one is drawn and shown."),
]
Jobs = Annotated[
    int, Option("--jobs", metavar="N", help="Threads; -1 is every core. The results are the same.")
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        "-c",
        metavar="NAME",
        help="A name, or a position from 1. Repeat it for MvNormal.",
    ),
]
Counts = Annotated[
    str | None,
    Option("--counts", metavar="NAME", help="The column of how often each row occurred."),
]
Decimal = Annotated[
    str | None, Option("--decimal", metavar="MARK", help="The decimal mark: . or ,")
]
Delimiter = Annotated[
    str | None, Option("--delimiter", metavar="MARK", help="One character, tab or space.")
]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether a row names the columns.")
]
Sheet = Annotated[
    str | None,
    Option("--sheet", metavar="NAME", help="A sheet or a [section], or its position from 1."),
]
Missing = Annotated[
    list[str] | None,
    Option("--missing", metavar="MARK", help="Marks a missing value, as -999 or M. Repeatable."),
]
Keep = Annotated[
    list[str] | None,
    Option("--keep", metavar="NUMBER", help="Is data, though it looks like a code. Repeatable."),
]
Encoding = Annotated[
    str | None,
    Option("--encoding", metavar="NAME", help="The text's encoding, as cp1251 or mac_roman."),
]
Periods = Annotated[
    list[str] | None,
    Option("--return-periods", metavar="T,...", help="Add return levels for these, as in 10,100."),
]
At = Annotated[
    list[str] | None,
    Option(
        "--at",
        metavar="NAME=VALUE,...",
        help="A covariate for the return levels, as in year=1950,2030. Repeat it for each.",
    ),
]
Json = Annotated[
    bool, Option("--json", help="Print one JSON object, and nothing else, on standard output.")
]
Save = Annotated[
    str | None,
    Option("--save", metavar="FILE", help="Save the result as netCDF, for klweights.load."),
]
Plot = Annotated[
    str | None, Option("--plot", metavar="FILE", help="Draw an overview, as .png, .pdf or .svg.")
]
