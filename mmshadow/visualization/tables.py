"""One table of methods as Markdown, CSV and LaTeX, in which users' text stays text."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

# What pdfLaTeX sets only as mathematics.
MATHEMATICS = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ≤≥≠≈∞∈√∗⊕⊗✓±↓↑",  # noqa: RUF001
        """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau
        upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega leq geq neq
        approx infty in surd ast oplus otimes surd pm downarrow uparrow""".split(),  # noqa: SIM905
        strict=True,
    )
)
LATEX = {
    **{sign: f"$\\{name}$" for sign, name in MATHEMATICS.items()},
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    # After the `\\` that ends a row, these two would be read as its options.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"},
    **{"'": r"\textquotesingle{}", '"': r"\texttt{\char34}"},
    "\u2212": "$-$",
}


def one_line(text: str) -> str:
    return "".join(sign if sign.isprintable() else " " for sign in text)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$:@#]|(?<=www)\.", r"\\\g<0>", one_line(text))


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", one_line(text).translate(str.maketrans(LATEX)))


def _spreadsheet(text: str) -> str:
    """A spreadsheet takes a cell that starts with one of these for a formula."""
    return re.sub(r"^(?=\s*[-+=@])", "'", one_line(text))


class Score(NamedTuple):
    """A column: which of the runs' figures it shows, and how."""

    key: str
    title: str
    lower_is_better: bool
    decimals: int = 2


@dataclass(kw_only=True)
class Table:
    # A row for each run: `method`, `parameters`, `flops` and each score's key.
    runs: pd.DataFrame
    scores: Sequence[Score]
    # By the title of a score, the value, low and high for each method after the first.
    differences: Mapping[str, Sequence[tuple[float, float, float]]]
    note: str

    def _numbers(self) -> pd.DataFrame:
        methods = self.runs.groupby("method", sort=False)
        table = pd.DataFrame({"seeds": methods.size()})
        for key in ("parameters", "flops"):
            table[key] = methods[key].first().astype("Int64")
        for score in self.scores:
            table[score.title] = methods[score.key].mean()
            table[f"{score.title} sd"] = methods[score.key].std()
        for title, rows in self.differences.items():
            columns = [f"{title} difference{end}" for end in ("", " low", " high")]
            table[columns] = pd.DataFrame(rows, table.index[1:], columns)
        return table

    def cells(self, escape: Callable[[str], str] = one_line, bold: str = "{}") -> list[list[str]]:
        """Headings, then a row for each method. Figures that tie as printed are all bold."""
        table = self._numbers()
        columns = {"Method": [escape(name) for name in table.index]}
        if table["seeds"].max() > 1:
            columns["Seeds"] = [str(count) for count in table["seeds"]]
        for key, title, unit in (("parameters", "Params (M)", 1e6), ("flops", "FLOPs (G)", 1e9)):
            if table[key].notna().any():
                columns[title] = ["" if pd.isna(x) else _size(x / unit) for x in table[key]]
        for _, title, lower_is_better, decimals in self.scores:
            means = table[title].round(decimals)
            best = means.min() if lower_is_better else means.max()
            columns[f"{title} {'↓' if lower_is_better else '↑'}"] = [
                (bold if mean == best and len(table) > 1 else "{}").format(f"{mean:.{decimals}f}")
                + ("" if pd.isna(deviation) else escape(f" ± {deviation:.{decimals}f}"))
                for mean, deviation in zip(means, table[f"{title} sd"], strict=True)
            ]
        for title, rows in self.differences.items():
            texts = ("{:+.2f} ({:+.2f}, {:+.2f})".format(*row) for row in rows)
            signed = [escape(text.replace("-", "\u2212")) for text in texts]
            columns[f"Δ {title} (95% CI)"] = ["", *signed]
        return [list(map(escape, columns)), *map(list, zip(*columns.values(), strict=True))]

    def to_markdown(self) -> str:
        headings, *rows = self.cells(_markdown, "**{}**")
        rule = [":---", *["---:"] * (len(headings) - 1)]
        lines = [f"| {' | '.join(row)} |" for row in (headings, rule, *rows)]
        return "\n".join([*lines, "", _markdown(self.note), ""])

    def to_latex(self) -> str:
        """A `tabular`, which needs the booktabs package."""
        cells = self.cells(_latex, r"\textbf{{{}}}")
        headings, *rows = (" & ".join(row) + r" \\" for row in cells)
        start = rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}"
        lines = [f"% {one_line(self.note)}", start, r"\toprule", headings, r"\midrule", *rows]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])

    def to_csv(self) -> str:
        """Unrounded, with a column for each number."""
        table = self._numbers().rename(index=_spreadsheet, columns=_spreadsheet)
        return table.to_csv(lineterminator="\n")


def _size(value: float) -> str:
    return f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"
