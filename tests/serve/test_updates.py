import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import tiny

import evertag
from evertag.serve.live import LiveModel


def test_32_clients_through_an_update(serve, first_model, second_model, tmp_path):
    folder = shutil.copytree(first_model, tmp_path / "model")
    old, new = evertag.load(first_model), evertag.load(second_model)
    texts = [document.text for document in tiny.corpus(["DRUG"], n=128, seed=5)]
    expected = {
        tagger.version: {d.text: [(e.start, e.end, e.type) for e in d.entities] for d in tagger.tag_documents(texts)}
        for tagger in (old, new)
    }
    assert expected[old.version] != expected[new.version]
    client, all_answered, deadline = serve(folder), threading.Barrier(33, timeout=60), time.monotonic() + 90

    def ask(number):
        versions = []
        while versions.count(new.version) < 3 and time.monotonic() < deadline:
            text = texts[4 * number + len(versions) % 4]
            reply = client.post("/tag", json={"text": text}).raise_for_status().json()
            versions.append(reply["model_version"])
            assert reply["text"] == text
            assert [(e["start"], e["end"], e["type"]) for e in reply["entities"]] == expected[versions[-1]][text]
            if len(versions) == 1:
                all_answered.wait()
            time.sleep(0.05)  # the clients share this process with the thread that loads the model
        return versions

    with ThreadPoolExecutor(32) as pool:
        results = pool.map(ask, range(32))
        all_answered.wait()
        new.save(folder, overwrite=True)
        for versions in results:
            assert versions[0] == old.version
            assert versions[-3:] == [new.version] * 3
    assert client.get("/health").json()["model_version"] == new.version
    assert "DRUG" in client.get("/info").json()["types"]


def settle(model):
    model.refresh()
    model.refresh()


def test_the_old_model_stays_until_a_copy_is_complete(first_model, second_model, tmp_path, caplog):
    folder = shutil.copytree(first_model, tmp_path / "model")
    model = LiveModel(folder, interval=0)
    old = model.tagger
    shutil.copytree(second_model, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("memory.safetensors"))
    settle(model)
    settle(model)
    assert (model.tagger, model.stale) == (old, True)
    assert caplog.text.count("does not load") == 1
    shutil.copy(second_model / "memory.safetensors", folder)
    settle(model)
    assert ("DRUG" in model.tagger.types, model.stale) == (True, False)


def test_repointing_a_link_switches_models(first_model, second_model, tmp_path):
    (link := tmp_path / "current").symlink_to(first_model)
    model = LiveModel(link)
    link.unlink()
    link.symlink_to(second_model)
    settle(model)
    assert (model.tagger.version, model.stale) == (evertag.load(second_model).version, False)


def test_a_missing_folder_or_a_bare_encoder_is_not_switched_to(first_model, bare_encoder, tmp_path):
    folder = shutil.copytree(first_model, tmp_path / "model")
    model = LiveModel(folder)
    old = model.tagger
    shutil.rmtree(folder)
    settle(model)
    assert (model.tagger, model.stale) == (old, True)
    shutil.copytree(bare_encoder, folder)
    settle(model)
    assert (model.tagger, model.stale) == (old, True)
