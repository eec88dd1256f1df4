"""Real processes: interrupted, killed, and several at once."""

import os
import shutil
import signal
import socket
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch
from shell import run, start, write

import evertag
from evertag.model.memory import arrays

pytestmark = pytest.mark.skipif(os.name != "posix", reason="these tests send POSIX signals")


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_learn_ends_with_the_weights_of_an_unbroken_one(sent, first_model, tmp_path):
    model, data = shutil.copytree(first_model, tmp_path / "model"), write(tmp_path / "d.jsonl", tiny.corpus(["DRUG"]))
    flags = ["--method", "span-rescoring", "--epochs", 6, "--device", "cpu"]
    learn = ["learn", data, "--from", model, *flags, "--overwrite", "--out"]
    assert run(*learn, tmp_path / "unbroken").code == 0
    process = start(*learn, model, log=tmp_path / "log", env={"EVERTAG_CHECKPOINT_SECONDS": "0"})
    while process.is_alive() and not list(tmp_path.glob(".model.evertag/*.safetensors")):
        time.sleep(0.002)
    os.kill(process.pid, signal.SIGSTOP)
    try:
        second_writer = run(*learn, model)
    finally:
        os.kill(process.pid, sent)
        if sent != signal.SIGKILL:
            os.kill(process.pid, signal.SIGCONT)
    process.join()
    said = (tmp_path / "log").read_text()
    assert second_writer.code == 2 and "another process is writing" in second_writer.err
    assert process.exitcode == (130 if sent == signal.SIGINT else -sent) and "Traceback" not in said
    assert ("Run the same command to continue" in said) == (sent == signal.SIGINT)
    assert evertag.load(model).types == ("CITY", "PERSON")
    assert "resumed at update" in run(*learn, model).err
    for name in ("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors", "memory.safetensors"):
        assert (model / name).read_bytes() == (tmp_path / "unbroken" / name).read_bytes()
    assert not list(tmp_path.glob(".*"))


_KILL_WHILE_SAVING = """
import itertools, os, shutil, signal, sys
import evertag

old, new, scratch = sys.argv[1:]
tagger = evertag.load(new, device="cpu")
for number in itertools.count():
    folder = shutil.copytree(old, f"{scratch}/{number}")
    if not os.fork():
        counter = itertools.count()
        def hook(event, arguments):
            changes = event in ("os.rename", "os.mkdir", "os.rmdir", "os.chmod")
            if changes and next(counter) == number:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(hook)
        tagger.save(folder, overwrite=True)
        os._exit(0)
    if os.wait()[1] != signal.SIGKILL:
        break
"""


def test_a_process_killed_at_each_stage_of_a_save(first_model, second_model, tmp_path):
    process = start(first_model, second_model, tmp_path, program=_KILL_WHILE_SAVING, log=tmp_path / "log")
    process.join()
    assert process.exitcode == 0, (tmp_path / "log").read_text()
    old, new = evertag.load(first_model).version, evertag.load(second_model).version
    versions = [evertag.load(tmp_path / str(i)).version for i in range(len(list(tmp_path.glob("[0-9]*"))))]
    assert min(versions.count(old), versions.count(new)) > 5
    assert versions == sorted(versions, key=[old, new].index)


@pytest.mark.parametrize("old_mentions", [0, 50])
def test_two_processes_over_gloo_match_one(foreign_model, tmp_path, old_mentions):
    # Adopted and with the head alone training, so that both runs take every statistic from the same weights.
    data = write(tmp_path / "d.jsonl", tiny.corpus(["DRUG"], n=201, cued=True))
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = f"--start-method fork --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    flags = [
        "--method",
        "span-rescoring",
        "--train-layers",
        0,
        "--device",
        "cpu",
        "--set",
        f"old_mentions={old_mentions}",
    ]
    learn = ["learn", data, "--from", foreign_model, *flags, "--out"]
    assert run(*learn, tmp_path / "one").code == 0
    process = start(
        *launch.split(),
        *("--run-path", Path(evertag.__file__).with_name("__main__.py"), *learn, tmp_path / "two"),
        program="from torch.distributed.run import main; main()",  # torchrun, forking so that nothing is imported again
        env={"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"},
        log=tmp_path / "log",
    )
    process.join()
    said = (tmp_path / "log").read_text()
    assert process.exitcode == 0 and said.count("Saved") == said.count("Training...") == 1, said
    one, two = evertag.load(tmp_path / "one"), evertag.load(tmp_path / "two")
    assert bool(two.steps[-1]["made_up_phrases"]) == bool(old_mentions)
    for group in () if old_mentions else ("words", "spans"):  # each process makes up phrases of its own
        theirs = arrays(getattr(two._model.memory, group))
        for name, array in arrays(getattr(one._model.memory, group)).items():
            np.testing.assert_allclose(theirs[name], array, rtol=1e-3, atol=1e-3)
    assert not torch.equal(one._model.network.head.weight, two._model.network.head.weight)  # the batches differed
    test = tiny.corpus(["CITY", "PERSON"], seed=9) + tiny.corpus(["DRUG"], seed=9, cued=True)
    assert two.evaluate(test).macro_f1 == pytest.approx(one.evaluate(test).macro_f1, abs=5)
    assert two.evaluate(test).types["DRUG"].f1 > 90


def test_a_reader_that_stops_early_causes_no_traceback(second_model, tmp_path):
    (tmp_path / "in.txt").write_text("in Oslo\n" * 200)
    program = """
import os, sys
reader, writer = os.pipe()
os.close(reader)
sys.stdout = open(writer, "w")
from evertag.cli.main import main
main()
"""
    process = start("tag", second_model, tmp_path / "in.txt", program=program, log=tmp_path / "log")
    process.join()
    assert process.exitcode == 141 and (tmp_path / "log").read_text() == ""


_INTO_A_CLOSED_PIPE = """
import os, sys
reader, writer = os.pipe()
os.close(reader)
sys.stdout, sys.stderr = open(writer, "w"), open(os.dup(writer), "w", buffering=1)
from evertag.cli.main import main
main()
"""


@pytest.mark.parametrize(
    ("flags", "code", "saved"),
    [
        ([], 0, "new"),
        (["--method", "finetune", "--epochs", 1, "--holdout", 0.1, "--max-drop", 15], 1, "new.rejected"),
        (["--holdout", 10], 2, None),
    ],
)
def test_learn_ends_as_it_would_though_nobody_reads_it(first_model, tmp_path, flags, code, saved):
    data = write(tmp_path / "d.jsonl", tiny.corpus(["DRUG"], present=["DRUG"], n=100))  # verifies no old type
    learn = ["learn", data, "--from", first_model, "--out", tmp_path / "new", *flags]
    process = start(*learn, program=_INTO_A_CLOSED_PIPE, log=tmp_path / "log")
    process.join()
    assert process.exitcode == code
    assert not saved or evertag.load(tmp_path / saved).types[-1] == "DRUG"
