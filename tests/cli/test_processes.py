"""Real processes: interrupted, killed, and several at once."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import tiny
from shell import command, run, write

import evertag
from evertag.model.memory import arrays

pytestmark = pytest.mark.skipif(os.name != "posix", reason="these tests send POSIX signals")


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_learn_ends_with_the_weights_of_an_unbroken_one(sent, first_model, tmp_path):
    model, data = shutil.copytree(first_model, tmp_path / "model"), write(tmp_path / "d.jsonl", tiny.corpus(["DRUG"]))
    learn = ["learn", data, "--from", model, "--epochs", 10, "--device", "cpu", "--overwrite", "--out"]
    assert run(*learn, tmp_path / "unbroken").code == 0
    process = subprocess.Popen(
        command(*learn, model),
        env={**os.environ, "EVERTAG_CHECKPOINT_SECONDS": "0"},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    )
    while process.poll() is None and not list(tmp_path.glob(".model.evertag/*.safetensors")):
        time.sleep(0.005)
    process.send_signal(sent)
    said = process.communicate()[1]
    assert process.returncode == (130 if sent == signal.SIGINT else -sent) and "Traceback" not in said
    assert evertag.load(model).types == ("CITY", "PERSON")
    assert "resumed at update" in run(*learn, model).err
    for name in ("model.safetensors", "memory.safetensors"):
        assert (model / name).read_bytes() == (tmp_path / "unbroken" / name).read_bytes()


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
    subprocess.run([sys.executable, "-c", _KILL_WHILE_SAVING, first_model, second_model, tmp_path], check=True)
    old, new = evertag.load(first_model).version, evertag.load(second_model).version
    versions = [evertag.load(tmp_path / str(i)).version for i in range(len(list(tmp_path.glob("[0-9]*"))))]
    assert min(versions.count(old), versions.count(new)) > 5
    assert versions == sorted(versions, key=[old, new].index)


def test_two_processes_over_gloo_match_one(first_model, tmp_path):
    # Adopted and with the head alone training, so that both runs take every statistic from the same weights.
    start = shutil.copytree(first_model, tmp_path / "start", ignore=shutil.ignore_patterns("evertag.json", "memory.*"))
    data = write(tmp_path / "d.jsonl", tiny.corpus(["DRUG"], n=201))
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        launch = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {probe.getsockname()[1]}"
    learn = ["learn", data, "--from", start, "--train-layers", 0, "--device", "cpu", "--out"]
    assert run(*learn, tmp_path / "one").code == 0
    done = subprocess.run(
        [sys.executable, *launch.split(), *command(*learn, tmp_path / "two")[1:]],
        env={**os.environ, "CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and done.stdout.count("Saved") == 1, done.stderr
    one, two = evertag.load(tmp_path / "one"), evertag.load(tmp_path / "two")
    for group in ("words", "spans"):
        theirs = arrays(getattr(two._model.memory, group))
        for name, array in arrays(getattr(one._model.memory, group)).items():
            np.testing.assert_allclose(theirs[name], array, rtol=1e-3, atol=1e-3)
    test = tiny.corpus(["CITY", "PERSON", "DRUG"], seed=9)
    assert two.evaluate(test).macro_f1 == pytest.approx(one.evaluate(test).macro_f1, abs=5)
    assert two.evaluate(test).types["DRUG"].f1 > 50
