"""Names as people write them, on a pretrained checkpoint from the hub. The texts are model-written and -labelled."""

import random
import re

import pytest

import evertag
from evertag import Document, Entity

CASES = [
    # Lists, signatures and cells
    "Branches:\n[Vienna|LOC]\n[Prague|LOC]\n[Warsaw|LOC]\n[Dublin|LOC]",
    "Kind regards,\n[Anna Berg|PER]\n[Vestmark Logistics|ORG]\n[Bergen|LOC]\n[Norway|LOC]",
    "[Anna Berg|PER]\t[Vienna|LOC]\t[Bosch|ORG]\n[Tom Reyes|PER]\t[Madrid|LOC]\t[Honda|ORG]",
    "Present:\r\n[Maria Silva|PER]\r\n[Tom Reyes|PER]\r\n[Kenji Sato|PER]\r\n",
    "[Kenya|LOC]\n[Peru|LOC]\n[New Zealand|LOC]\nThese are the markets for next year.",
    "[Raj Patel|PER]     [Siemens|ORG]\n[Eva Kovac|PER]     [Nokia|ORG]",
    # Wrapped names
    "We went to [Copen-\nhagen|LOC] with [Lena\nHolm|PER].",
    "[Anna Berg|PER] flew to [New\nYork|LOC]",
    "[Lena\nHolm|PER] spoke to the [United\r\nNations|ORG] on Monday.",
    # Initials
    "The survey was led by [D. Marsh|PER] and [E. Novak|PER].",
    "[J. K. Rowling|PER] met [George R. R. Martin|PER] and [J.-P. Sartre|PER].",
    "A letter from [W. B. Yeats|PER] reached [T.S. Eliot|PER] in [London|LOC].",
    # Abbreviations, and stops that only look like theirs
    "The invoice came from [Lotus Foods Pvt. Ltd|ORG] in [Mumbai|LOC].",
    "He drove to [Sault Ste. Marie|LOC] for [Acme Mfg. Company|ORG].",
    "She left the [Univ. of Oslo|ORG] for the [Dept. of Energy|ORG].",
    "He sold his shares in [Harbour Intl. Holdings|ORG] and [Yahoo! Japan|ORG].",
    "She was born in [Oslo|LOC]. [Bergen|LOC] came later. We asked [Anna|PER]. [Tom|PER] answered.",
    # Hyphens within a name, and between two
    "We hired [Hans-Peter Vogel|PER] and [Mary-Jane Larsen|PER].",
    "[Anna Berg-Olsen|PER] wrote to [Jean-Luc|PER] and [Sean O'Neill|PER].",
    "The [Paris|LOC]-[London|LOC] train is late.",
    "We read about the [Arsenal|ORG]-[Chelsea|ORG] match.",
    # Addresses
    "Write to Anna.Berg@Vestmark.example today.",
    "Ask [Tom Reyes|PER] (Tom.Reyes@Honda.example) or see https://www.Bosch.example/Vienna/Anna-Berg.",
]
MARK = re.compile(r"\[([^|]+)\|(\w+)\]")


@pytest.fixture(scope="module")
def checkpoint():
    try:
        return evertag.load("dslim/bert-base-NER", device="cpu")
    except evertag.EvertagError as error:
        if "could not be fetched" not in str(error):
            raise
        pytest.skip(f"the Hugging Face hub is out of reach: {error}")


@pytest.mark.parametrize("marked", CASES)
def test_names_are_neither_cut_nor_joined(checkpoint, marked):
    assert [(entity.text, entity.type) for entity in checkpoint.tag(MARK.sub(r"\1", marked))] == MARK.findall(marked)


@pytest.mark.parametrize("decoding", ["argmax", "viterbi"])
def test_other_decodings_mend_names_too(checkpoint, decoding):
    found = checkpoint.tag("We hired Hans-Peter Vogel and D. Marsh.", decoding=decoding)
    assert [entity.text for entity in found] == ["Hans-Peter Vogel", "D. Marsh"]


def test_a_taught_email_comes_out_whole(checkpoint):
    rng, documents = random.Random(0), []
    for _ in range(20):
        name = ".".join(rng.sample(["anna", "berg", "tom", "reyes", "sales", "li", "omar"], rng.randint(1, 2)))
        address = f"{name}@{rng.choice(['vestmark', 'honda', 'post'])}.example"
        before = rng.choice(["Write to ", "Anna is at ", "Send the form to ", "Our contact: "])
        entity = Entity(len(before), len(before) + len(address), "EMAIL")
        documents.append(Document(before + address + rng.choice([".", " today.", " if it fails."]), (entity,)))
    address = "john.o-neill.jr+shop@Mail.Vestmark.example"
    found = checkpoint.learn(documents, method="packs", precision="fp32").tag(f"Please write to {address}.")
    assert [(entity.text, entity.type) for entity in found] == [(address, "EMAIL")]
