"""From a head's outputs to spans: the decodings, and the span models that fine-tuning adds."""
