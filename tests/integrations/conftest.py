import pytest
import tiny

import evertag


@pytest.fixture(scope="session")
def sample(second_model):
    """A document, tagged by `second_model`, with an emoji and then several entities of words alone."""
    texts = [f"so 💊 so {document.text}" for document in tiny.corpus(["DRUG"]) if not set("(),") & set(document.text)]
    return next(document for document in evertag.load(second_model).tag_documents(texts) if len(document.entities) > 1)
