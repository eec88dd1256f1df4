import pytest
import tiny
import torch

import evertag
from evertag.methods.registry import BUILT_IN

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
TEST = tiny.corpus(["CITY", "PERSON", "DRUG"], seed=9)


def test_cuda_is_chosen_and_tags_like_the_cpu(second_model):
    gpu, cpu = evertag.load(second_model), evertag.load(second_model, device="cpu")
    assert gpu._model.network.device.type == "cuda"
    assert gpu.evaluate(TEST).macro_f1 == pytest.approx(cpu.evaluate(TEST).macro_f1, abs=1)


@pytest.mark.parametrize("method", [name for name, method in BUILT_IN.items() if not method.bench_only])
def test_every_method_learns_on_cuda(method, first_model):
    assert evertag.load(first_model).learn(tiny.corpus(["DRUG"]), method=method).evaluate(TEST).types["DRUG"].f1 > 50


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_model_trained_whole_on_cuda_opens_on_the_cpu(precision, first_model, tmp_path):
    new = evertag.load(first_model).learn(
        tiny.corpus(["DRUG"]), method="span-rescoring", train_layers="all", precision=precision
    )
    new.save(tmp_path / "model")
    assert evertag.load(tmp_path / "model", device="cpu").evaluate(TEST).macro_f1 > 60
