"""Other ways to run the exported graph: ONNX Runtime's transformer fusions, and OpenVINO (pip install openvino).

Each runs the same batches, from every twelfth sentence of WikiGold. Tokenising and decoding are left out.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import onnxruntime
import openvino
from common import NER, Results, parser, rates
from onnxruntime.transformers.optimizer import optimize_model

import evertag
from evertag.model.manifest import ONNX_GRAPH
from evertag.model.windows import Packed, batches_by_length

options = parser(__doc__).parse_args()


def measure(int8: bool) -> dict[str, Any]:
    tagger, folder = evertag.load(NER, device="cpu"), options.work / "runtimes" / ("int8" if int8 else "fp32")
    tagger.export(folder, int8=int8, overwrite=True)
    graph, fused = str(folder / ONNX_GRAPH), str(folder.with_suffix(".fused.onnx"))
    optimize_model(graph, num_heads=12, hidden_size=768, opt_level=0).save_model_to_file(fused)
    documents = evertag.read(options.data / "wikigold" / "all.conll")[::12]
    windows = [w for d in documents for s in tagger._predictor.splitter.sentences(d) for w in s.windows]
    packs = [Packed.of([windows[i] for i in batch]) for batch in batches_by_length(windows, budget=512)]
    feeds = [{name: getattr(packed, name) for name in ("ids", "mask", "real", "grid", "firsts")} for packed in packs]

    def all_batches(run: Callable[[dict[str, Any]], Any]) -> Callable[[], Any]:
        run(feeds[0])
        return lambda: [run(feed) for feed in feeds]

    runners = {"openvino": all_batches(openvino.Core().compile_model(graph, "CPU"))}
    for name, path in (("onnxruntime", graph), ("onnxruntime_fused", fused)):
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        runners[name] = all_batches(partial(session.run, None))
    return rates(runners, len(documents), rounds=3)


results = Results("runtimes", options.only)
results.part("fp32", lambda: measure(False))
results.part("int8", lambda: measure(True))
