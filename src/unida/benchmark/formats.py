"""A table as Markdown, LaTeX and rows of CSV. Names come from users, so they are escaped."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tabulate import tabulate

CSV_COLUMNS = ("table", "row", "column", "value", "deviation", "published")

_MARKDOWN = re.compile(r"[\\`*\[\]<|~&$]|(?<![^\W_])_|_(?![^\W_])")  # an underscore within a word is safe
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$"}
    | {"*": "{*}", "[": "{[}"}  # at the start of a row, either would be read as part of the line break before it
)
MOST_FLOATS = 20  # between page breaks; LaTeX fails once about 50 wait for a place
# Shrunk if it is wider than the page.
_FLOAT = r"""\begin{table}
\caption{%s}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
%s}
\end{table}
"""


class Cell(NamedTuple):
    value: str = ""
    deviation: str = ""
    published: str = ""

    def __str__(self) -> str:
        parts = self.value, self.deviation and f"± {self.deviation}", self.published and f"({self.published})"
        return " ".join(filter(None, parts))


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell]]]
    note: str = ""

    def lines(self) -> list[list[str]]:
        """The header, then the rows."""
        lines = [["", *self.columns], *([label, *map(str, cells)] for label, cells in self.rows)]
        return [[" ".join(cell.split()) for cell in line] for line in lines]

    def markdown(self) -> str:
        parts = f"## {_as_markdown(self.title)}", self._laid_out("pipe", _as_markdown), _as_markdown(self.note)
        return "\n\n".join(filter(None, parts)) + "\n"

    def latex(self) -> str:
        caption, body = _as_latex(f"{self.title}. {self.note}".strip()), self._laid_out("latex_raw", _as_latex)
        return _FLOAT % (caption, body)

    def _laid_out(self, style: str, escape: Callable[[str], str]) -> str:
        header, *rows = (list(map(escape, line)) for line in self.lines())
        return tabulate(
            rows, header, style, disable_numparse=True, stralign="right", colalign=["left"] if rows else None
        )

    def records(self) -> Iterator[list[str]]:
        for label, cells in self.rows:
            for column, cell in zip(self.columns, cells, strict=True):
                if any(cell):
                    yield [self.title, label, column, *cell]


def latex_file(tables: Sequence[Table]) -> str:
    return "\n".join(table.latex() + "\\clearpage\n" * (n % MOST_FLOATS == 0) for n, table in enumerate(tables, 1))


def _as_latex(text: str) -> str:
    return text.translate(_LATEX)


def _as_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)
