"""How `v3-names` was made: a format-3 model with clean names, whose earlier states borrow its rules, and a pack file.

    python tests/stored/make_v3_names.py NEW_FOLDER

Never write a stored folder again once it is released. A new format gets a new folder, and a script of its own.
"""

import sys
from pathlib import Path

import evertag


def main(folder):
    tagger = evertag.load(Path(__file__).parent / "v1-adopted" / "model")
    tagger = tagger.learn(terms={"FIRM": ["big blue=>IBM", "acme"]})
    tagger = tagger.learn(terms={"FIRM": ["big blue=>I.B.M.", "norn"]}, patterns={"FIRM": r"firm: (\d+)"})
    tagger.save(folder / "model")
    tagger.pack(["FIRM"], folder / "types.pack")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
