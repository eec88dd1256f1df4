"""The model card."""

import re

from evertag.model.manifest import Manifest
from evertag.storage.history import describe_step

_PIPELINE = r"""`transformers.pipeline` loads it too, and can be less accurate: it decodes word by word, without the
packs, their rules or the statistics. With RoBERTa's and XLM-R's tokenizers it takes all between two spaces for one
word, so set the punctuation apart first.

```python
import regex  # It comes with transformers, and keeps the marks of Hindi or Thai letters in their words.
from transformers import pipeline

tag = pipeline("token-classification", model="path/to/this/folder", aggregation_strategy="first")
text = " " + " ".join(regex.findall(r"\w+|\S", "Some text."))
found = [(text[one["start"] : one["end"]].strip(), one["entity_group"]) for one in tag(text)]
```
"""


def _escape(value: str) -> str:
    """Markdown that shows `value` as it is."""
    markup = r"[\\`*\[\]<>|&~#$\x00-\x1f\x7f]|(?<![^\W_])_|_(?![^\W_])"  # An underscore inside a word is no markup.
    return re.sub(markup, lambda match: f"&#{ord(match[0])};", " ".join(value.split()))


def model_card(manifest: Manifest) -> str:
    lines = [
        "---\npipeline_tag: token-classification\ntags: [evertag, named-entity-recognition]\n---\n",
        "# Named-entity tagger\n",
        f"Made with evertag from {_escape(manifest.base)}, whose licence applies, as do those of the training data.\n",
        f"Types, in the order learned: {_escape(', '.join(manifest.types))}.\n",
        '```python\nimport evertag\n\nevertag.load("path/to/this/folder").tag("Some text.")\n```\n',
    ]
    if manifest.backend == "torch":
        lines.append(_PIPELINE)
    for number, step in enumerate(manifest.steps, 1):
        lines.append(f"## Step {number}\n")
        lines += [f"- **{_escape(name)}:** {_escape(value)}" for name, value in describe_step(step).items()]
        lines.append("")
    return "\n".join(lines)
