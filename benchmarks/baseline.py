"""What speed is measured against: `transformers.pipeline` on bare dslim/bert-base-NER."""

from typing import Any

from common import NER, measure_process

SENTENCE = "Mira took folic acid in Oslo."


def open_pipeline(device: str = "cpu") -> Any:
    import transformers

    return transformers.pipeline("token-classification", model=NER, aggregation_strategy="first", device=device)


def time_one_sentence() -> dict[str, Any]:
    """A whole program that tags one sentence."""
    pipeline = f"transformers.pipeline('token-classification', model={NER!r}, aggregation_strategy='first')"
    program = f"import transformers; print({pipeline}({SENTENCE!r}))"
    return measure_process("-c", program)
