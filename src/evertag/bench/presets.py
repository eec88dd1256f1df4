"""The POF paper's nine settings, and the type orders of its three corpora."""

from dataclasses import dataclass

from evertag.errors import EvertagError

# POF does not state its Few-NERD order. This is the one in the official IS3 code; each step is two lines.
FEW_NERD = (
    *("location-park", "location-road/railway/highway/transit", "other-chemicalthing"),
    *("event-sportsevent", "product-car", "event-protest"),
    *("building-sportsfacility", "product-airplane", "product-train"),
    *("art-writtenart", "person-director", "art-painting"),
    *("location-mountain", "building-other", "art-music"),
    *("art-other", "organization-religion", "organization-sportsleague"),
    *("building-library", "product-software", "location-island"),
    *("location-GPE", "other-language", "building-restaurant"),
    *("organization-government/governmentagency", "other-law", "event-disaster"),
    *("other-educationaldegree", "organization-sportsteam", "product-ship"),
    *("event-election", "other-disease", "person-actor"),
    *("person-politician", "person-scholar", "other-livingthing"),
    *("organization-showorganization", "product-game", "other-biologything"),
    *("person-athlete", "location-bodiesofwater", "person-other"),
    *("other-astronomything", "event-attack/battle/war/militaryconflict", "product-weapon"),
    *("product-food", "other-god", "art-broadcastprogram"),
    *("other-award", "organization-company", "person-soldier"),
    *("art-film", "product-other", "building-airport"),
    *("building-theater", "person-artist/author", "location-other"),
    *("other-currency", "organization-media/newspaper", "organization-education"),
    *("other-medical", "organization-other", "building-hospital"),
    *("organization-politicalparty", "building-hotel", "event-other"),
)
ONTONOTES = (
    *("CARDINAL", "DATE", "EVENT", "FAC", "GPE", "LANGUAGE", "LAW", "LOC", "MONEY", "NORP", "ORDINAL", "ORG"),
    *("PERCENT", "PERSON", "PRODUCT", "QUANTITY", "TIME", "WORK_OF_ART"),
)
I2B2 = (
    *("AGE", "CITY", "COUNTRY", "DATE", "DOCTOR", "HOSPITAL", "IDNUM", "MEDICALRECORD", "ORGANIZATION", "PATIENT"),
    *("PHONE", "PROFESSION", "STATE", "STREET", "USERNAME", "ZIP"),
)


@dataclass(frozen=True)
class Preset:
    order: tuple[str, ...]
    first: int
    per_step: int


PRESETS = {
    "few-nerd-6-6": Preset(FEW_NERD, 6, 6),
    **{
        f"{name}-{first}-{per_step}": Preset(order, first, per_step)
        for name, order in (("ontonotes", ONTONOTES), ("i2b2", I2B2))
        for first, per_step in ((4, 2), (8, 1), (8, 2), (12, 1))
    },
}


def find_preset(name: str) -> Preset:
    if name not in PRESETS:
        raise EvertagError(f"There is no preset called {name!r}. Choose one of: {', '.join(PRESETS)}.")
    return PRESETS[name]
