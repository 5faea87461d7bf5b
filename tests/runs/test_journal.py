from toys import shifted_embeddings

from unida import Adapter
from unida.runs.folder import Run
from unida.runs.journal import Journal


def test_undo_and_a_line_that_a_kill_tore(tmp_path):
    journal, edits = Journal(tmp_path / "journal.jsonl"), [{"op": "drop", "name": name} for name in "abc"]
    assert journal.undo() is None
    journal.append(edits[0])
    with journal.file.open("ab") as file:
        file.write(b'\n{"op": "dr')
    journal.append(edits[1])
    journal.append(edits[2])
    assert Journal(journal.file).undo() == edits[2]
    assert journal.edits() == edits[:2]


def test_edits_survive_a_rerun_and_reach_the_next_run(tmp_path):
    source, (target, _) = shifted_embeddings()
    adapter, journal = Adapter().fit(source, target), Journal(Run(tmp_path).journal)
    adapter.save(tmp_path)
    first, second, third = adapter.result_.data.target.digests[-3:]
    journal.append({"op": "label", "labels": {first: "new", second: "new", "of another target": "lost"}})
    journal.append({"op": "rename", "old": "new", "new": "newer"})
    journal.append({"op": "label", "labels": {second: None}})
    journal.append({"op": "check", "labels": {third: "class 0"}})
    journal.append({"op": "drop", "name": "class 7"})
    adapter.save(tmp_path, overwrite=True)
    updated = Adapter.load(tmp_path).update()
    assert updated.result_.data.labels == {first: "newer"}
    assert updated.classes_ == [*adapter.classes_[:-1], "newer"]
