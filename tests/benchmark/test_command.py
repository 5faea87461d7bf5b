import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from unida.benchmark import runner
from unida.benchmark.configurations import Configuration, make_configurations
from unida.training import checkpoint

TASK = ("toy", "--split", "4/1/3", "--pair", "a:b")


def plots(tmp_path):
    files = sorted((tmp_path / "out/plots").iterdir())
    assert all(len(Image.open(file).convert("RGB").getcolors(2**24)) > 20 for file in files)
    return [file.stem for file in files]


def test_settings_reach_the_methods_that_have_them():
    methods = ["source-only", "dance", "fixed: dance margin=2 clustering=0"]
    configurations = make_configurations(methods, {"clustering": "0.2", "steps": "7"}, {"margin": ["0.1", "1"]})
    settings = {configuration.name: configuration.adapter().plan().settings for configuration in configurations}
    assert list(settings) == ["source-only", "dance margin=0.1", "dance margin=1", "fixed"]
    assert {each.steps for each in settings.values()} == {7}
    assert [(each.clustering, each.margin) for each in list(settings.values())[1:]] == [(0.2, 0.1), (0.2, 1), (0, 2)]


def test_a_value_may_name_the_dataset_and_a_changed_file_is_another_run(tmp_path):
    variant, file = Configuration.parse(f"dance 'weights={tmp_path}/{{dataset}}.bin'"), tmp_path / "cats.bin"
    file.write_bytes(b"old")
    assert variant.on("cats").adapter().weights == f"{tmp_path}/cats.bin"
    before = variant.on("cats").identity
    file.write_bytes(b"newer")
    assert variant.on("cats").identity != before and variant.on("cats").name == variant.on("dogs").name


def test_without_matplotlib_there_are_tables_and_advice(toy, bench, rows, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    status, _, error = bench(*TASK, "--method", "dance", "--sweep", "margin=0.1,1")
    assert status == 0 and "'.[plots]'" in error and len(rows()) == 2


def test_a_sweep_gives_means_deviations_ranks_and_a_plot(toy, bench, rows, tmp_path):
    assert bench(*TASK, "--method", "dance", "--sweep", "strictness=0,0.5,1", "--seeds", 2, "--metric", "unk")[0] == 0
    scores = [100 * float(row["score"]) for row in rows() if row["swept strictness"] == "0.5"]
    cells = {(row["table"].split(": ")[-1], row["row"], row["column"]): row for row in rows("tables.csv")}
    cell = cells["H-score", "dance strictness=0.5", "a>b"]
    assert (cell["value"], cell["deviation"]) == (f"{np.mean(scores):.1f}", f"{np.std(scores, ddof=1):.1f}")
    ranks = [cells["toy", "average rank", f"dance strictness={value}"]["value"] for value in ("0", "0.5", "1")]
    assert ranks == ["2.5", "1.0", "2.5"]
    assert cells["UNK (pooled)", "dance strictness=1", "mean"]["value"] == "100.0"
    assert plots(tmp_path) == ["toy-sensitivity-to-strictness"]


def test_a_refused_run_does_not_lose_the_others(toy, bench, rows, tmp_path):
    status, printed, error = bench(*TASK, "--method", "ros", "--method", "dance")
    assert status == 1 and "refused" in printed and "Error: 1 of 2 runs were refused" in error
    assert [(bool(row["error"]), bool(row["score"])) for row in rows()] == [(True, False), (False, True)]
    assert len(list(tmp_path.glob("out/runs/*.json"))) == 1


def test_names_stay_text(toy, bench, rows, markdown, tmp_path):
    name = r"=_a|b* $\x$ & 5% <i>"
    assert bench(*TASK, "--method", f"{name}: dance", "--probe")[0] == 0  # as mathematics, it could not be plotted
    assert rows()[0]["configuration"] == f"'{name}"
    assert r"| =\_a\|b\* \$\\x\$ \& 5% \<i> |" in markdown()
    latex = r"=\_a\textbar{}b{*} \$\textbackslash{}x\$ \& 5\% \textless{}i\textgreater{} "
    assert latex in (tmp_path / "out/results.tex").read_text()


def test_the_probe_and_tsne_need_no_second_training(toy, bench, rows, tmp_path, monkeypatch):
    task = ("toy", "--split", "2/0/2", "--pair", "a:b", "--method", "dance")
    bench(*task)
    monkeypatch.setattr(runner, "_run", None)
    assert bench(*task, "--probe", "--tsne")[0] == 0
    assert float(rows()[0]["probe"]) > 0.9
    assert plots(tmp_path) == ["toy-2-0-2-One-shot-probe", "toy-2-0-2-a-b-t-SNE"]


def test_a_learning_curve_survives_an_interruption_and_ends_at_the_score(toy, bench, rows, tmp_path, monkeypatch):
    bench(*TASK, "--method", "dance")
    score = rows()[0]["score"]
    with monkeypatch.context() as patch:
        scores = [runner.metrics] * 5  # of the first five steps
        patch.setattr(checkpoint, "SAVE_EVERY", 0)
        patch.setattr(runner, "metrics", lambda *given, h3: scores.pop()(*given) if scores else sys.exit(130))
        assert bench(*TASK, "--method", "dance", "--curves")[0] == 130
    assert any(tmp_path.glob("out/runs/*.checkpoint"))
    assert bench(*TASK, "--method", "dance", "--curves")[0] == 0
    curve = json.loads(next(tmp_path.glob("out/runs/*.json")).read_text())["learning"]["Training"]
    assert len(curve) == 10 and rows()[0]["score"] == score == str(curve["10"]["h_score"])
    assert plots(tmp_path) == ["toy-4-1-3-a-b-curves"]
    assert {file.suffix for file in tmp_path.glob("out/runs/*")} == {".json", ".npz"}


def test_a_study_is_scored_and_plotted(toy, bench, rows, tmp_path):
    assert bench("toy", "--pair", "a:b", "--tasks", "openness", "--counts", "6,2", "--method", "source-only")[0] == 0
    assert [(row["shift"], row["metric"]) for row in rows()[::3]] == [(f"{n} known classes", "hos") for n in (6, 2)]
    assert plots(tmp_path) == ["toy-openness"]


def test_images_with_an_unreadable_one_and_the_auroc_of_stage_one(folders, unida, rows, tiny_options, tmp_path):
    data = shutil.copytree(folders[0].parent, tmp_path / "data")
    (data / "target/red/broken.png").write_bytes(b"not a picture")
    task = (data, "--split", "rest/rest/rest", "--pair", "source:target", "--out", tmp_path / "out")
    assert unida("benchmark", *task, "--method", "ros epochs1=1 epochs2=1 batch_size=8", *tiny_options)[0] == 0
    assert float(rows()[0]["unknown_share"]) == 6 / 18 and 0 <= float(rows()[0]["stage I AUROC"]) <= 1
    assert plots(tmp_path) == ["data-rest-rest-rest-stage-I-AUROC"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ofice"], "There is no dataset 'ofice'. Choose from office-31"),
        (["office-31"], "does not hold office-31's domain amazon"),
        (["office-31", "--pair", "amazon:art"], "has no domain 'art'"),
        (["toy"], "Give --split"),
        (["toy", "--split", "open"], "There is no split 'open'"),
        (["toy", "--split", "6/2/2"], "needs 2 more classes in the target b; 0 are left"),
        (["toy", "--split", "cat/1/1"], "not in both a and b: cat"),
        (["toy", "--split", "0/1/1"], "no shared class"),
        ([*TASK, "--pair", "a"], "--pair takes two domains"),
        ([*TASK, "--only", "zebra"], "Names look like 'toy/4/1/3/a>b'"),
        ([*TASK, "--set", "epochs1=2"], "No chosen method has a setting 'epochs1'"),
        ([*TASK, "--method", "dance margin"], "--method takes a name and settings"),
        ([*TASK, "--method", "dance: source-only"], "Two methods are called 'dance'"),
        ([*TASK, "--recipe", "supplement"], "dance: This method has no recipe 'supplement'"),
        ([*TASK, "--sweep", "margin"], "--sweep takes KEY=A,B,C"),
        ([*TASK, "--sweep", "margin=1,wide"], "dance margin=wide: The setting margin cannot be 'wide'"),
        ([*TASK, "--metric", "f1"], "There is no metric 'f1'"),
        ([*TASK, "--counts", "2"], "--counts goes with a study"),
        ([*TASK, "--tasks", "openness", "--counts", "few"], "--counts takes whole numbers"),
        ([*TASK, "--tasks", "unknown-classes", "--counts", "9"], "0 to 3 unknown classes here, not 9"),
    ],
)
def test_a_mistake_is_one_line_before_any_run(arguments, message, toy, bench, tmp_path):
    status, _, error = bench(*arguments, "--method", "dance")
    assert status == 1 and message in error and error.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_the_command_is_declared_without_torch():
    code = "import sys, unida.cli.benchmarking; print({'torch', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
