import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tiny

import evertag
from evertag.integrations import ray_data
from evertag.integrations.ray_data import TagBatch

EXAMPLE = Path(__file__).parents[2] / "examples" / "ray_tagging.py"


def test_a_real_ray_run_gives_what_tag_gives(packed_model, sample, tmp_path):
    tagger = evertag.load(packed_model)
    plain = next(word for word in tiny.FILLER if not tagger.tag(word))  # whole batches will have no entities
    texts = [plain] * 600 + [sample.text, *(d.text for d in tiny.corpus(["DRUG"], n=200))]
    (tmp_path / "lines.txt").write_text("\n".join(texts), encoding="utf-8")
    command = [sys.executable, EXAMPLE, packed_model, tmp_path / "lines.txt", tmp_path / "out"]
    subprocess.run(command, check=True, timeout=600)
    rows = pq.read_table(tmp_path / "out").to_pylist()
    assert sorted(row["text"] for row in rows) == sorted(texts)
    expected = {d.text: d.entities for d in tagger.tag_documents(texts)}
    for row in rows:
        assert row["entities"] == [pytest.approx(entity.to_dict(), abs=1e-3) for entity in expected[row["text"]]]


def test_every_batch_format_keeps_its_columns_and_gives_one_type(second_model, sample):
    tag = TagBatch(second_model, text_column="note")
    table = pa.table({"id": [1, 2, 3], "note": [sample.text, None, ""]})
    tagged = tag(table)
    assert tagged.column_names == ["id", "note", "entities"]
    assert tagged["entities"].to_pylist() == [[pytest.approx(e.to_dict(), abs=1e-3) for e in sample.entities], [], []]
    assert tag(table.to_pandas()).to_pylist() == tagged.to_pylist()
    assert tag(tagged) == tagged
    assert tag(table[1:]).schema == tag(table[:0]).schema == tagged.schema
    assert tag({"note": np.array(["", None])})["entities"].type == tagged["entities"].type
    with pytest.raises(evertag.EvertagError, match="one of: id"):
        tag(table.drop_columns("note"))
    with pytest.raises(evertag.EvertagError, match="holds int"):
        tag({"note": [1]})


@pytest.mark.parametrize(
    ("in_ray", "gpus", "asked", "device"),
    [(True, [], None, "cpu"), (True, [1], None, None), (True, [], "cuda", "cuda"), (False, [], None, None)],
)
def test_an_actor_takes_no_gpu_that_it_was_not_given(second_model, monkeypatch, in_ray, gpus, asked, device):
    tagger, devices = evertag.load(second_model), []
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(is_initialized=lambda: in_ray, get_gpu_ids=lambda: gpus))
    monkeypatch.setattr(ray_data, "load", lambda _, device, **__: devices.append(device) or tagger)
    TagBatch(second_model, device=asked)
    assert devices == [device]
