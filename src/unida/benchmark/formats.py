"""A table as Markdown, LaTeX and rows of CSV. Names come from users, so they are escaped."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

CSV_COLUMNS = ("table", "row", "column", "value", "deviation", "published")

_MARKDOWN = re.compile(r"[\\`*\[\]<|~&$]|(?<![^\W_])_|_(?![^\W_])")  # an underscore within a word is safe
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$"}
)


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
        header, *rows = ([_as_markdown(cell) for cell in line] for line in self.lines())
        body = "".join(f"| {' | '.join(line)} |\n" for line in [header, ["---"] * len(header), *rows])
        return f"## {_as_markdown(self.title)}\n\n{body}" + (self.note and f"\n{_as_markdown(self.note)}\n")

    def latex(self) -> str:
        # The empty group keeps a leading * or [ from being read as part of the line break before it.
        header, *rows = ("{}" + " & ".join(cell.translate(_LATEX) for cell in line) + r" \\" for line in self.lines())
        caption = f"{self.title}. {self.note}".strip().translate(_LATEX)
        opening = [r"\begin{table}", rf"\caption{{{caption}}}", rf"\begin{{tabular}}{{l{'r' * len(self.columns)}}}"]
        return "\n".join([*opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", "\\end{table}\n"])

    def records(self) -> Iterator[list[str]]:
        for label, cells in self.rows:
            for column, cell in zip(self.columns, cells, strict=True):
                if any(cell):
                    yield [self.title, label, column, *cell]


def _as_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)
