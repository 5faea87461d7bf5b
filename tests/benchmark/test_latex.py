import shutil
import subprocess

import pytest

from unida.benchmark.formats import Cell, Table, latex_file


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_many_wide_tables_with_odd_names_compile_and_fit_the_page(tmp_path):
    rows = [
        (name, [Cell("90.0", "0.2", "93.9 ± 0.3")] * 12) for name in ("*star", "[bracket", r"a_b|c \x & 5% <é>~^#{}")
    ]
    tables = latex_file([Table("office_home", ["art>clipart"] * 12, rows, "100% sure.")] * 100)
    page = r"\documentclass{article}\usepackage{graphicx}\begin{document}" + tables + r"\end{document}"
    (tmp_path / "page.tex").write_text(page, "utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "page.tex"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0 and b"Overfull" not in done.stdout
