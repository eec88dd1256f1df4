import random
import time

import pytest

from evertag.rules.identifiers import find_identifiers, named_by

KEY = "AKIA" + "IOSFODNN7EXAMPLE"


def found(text):
    return [(entity.text, entity.type) for entity in find_identifiers(text)]


@pytest.mark.parametrize(
    ("name", "marked"),
    [
        ("EMAIL", "Write to «billing_7@post.example»."),
        ("EMAIL", "Zoë <«zoë.o'hara+x@büro.example.co.uk»>, or '«a@b.example»'"),
        ("EMAIL", "mailto:«a.b@post.example»?cc=«c%40post.example»"),
        ("EMAIL", "well...«tova [at] post [dot] example» it is"),
        ("EMAIL", "请写信给«li@post.example»谢谢"),
        ("PHONE", "«+1 415 555 0132» or «(646) 555-0198», «415.555.0132x12»"),
        ("PHONE", "«+46 (0)8 123 456 78»; «+447700900123»; «(+49) 30 1234567»"),
        ("PHONE", "It is «020 7946 0958», «030/1234567», «01 23 45 67 89» or «07911123456»."),
        ("PHONE", "Tel: «4673395»"),
        ("PHONE", "Please call me on «91 234 567» at 10:30"),
        ("PHONE", "«912 345 678» (mobile)"),
        ("PHONE", "Springfield 62704 «415-555-0132»"),
        ("PHONE", "«415-555-0132» «415-555-0133» 2024"),
        ("PHONE", "2024-01-31 «415-555-0132» 12:30"),
        ("PHONE", "1,«415-555-0132»,2024"),
        ("CARD", "«4111 1111 1111 1111» 12/25, «4111-1111-1111-1111» 737 and «378282246310005»"),
        ("CARD", "«3782 822463 10005», «5555 5555\n5555 4444»"),
        ("CARD", "My card is «4111 1111 1111 1112»"),
        ("IBAN", "to «DE89 3704 0044 0532 0130 00» from «gb82west12345698765432» today"),
        ("IBAN", "«BE68 5390 0754 7034» then «NO93 8601 1117 947»"),
        ("IBAN", "IBAN: «DE89 3704 0044 0532 0130 01» was mistyped"),
        ("IP_ADDRESS", "from «198.51.100.23». Then «203.0.113.9»:8080 and [«2001:db8::8a2e:370:7334»]:443"),
        ("IP_ADDRESS", "ip:«2001:db8:0:0:0:0:2:1», «::ffff:192.0.2.1»"),
        ("NATIONAL_ID", "«536-90-4399», «QQ 12 34 56 C», «12345678Z» and «RSSMRA85T10A562S»"),
        ("NATIONAL_ID", "«811218-9876», «131052-308T» or «390.533.447-05»"),
        ("NATIONAL_ID", "SSN «536904399»; passport no. «X1234567»; NHS number is «943 476 5919»"),
        ("SECRET", "Password: «hunter2!x»"),
        ("SECRET", "my password is «tr0ub4dor», the PIN «4821»."),
        ("SECRET", 'DB_PASSWORD=«swordfish» {"api_key": "«a1b2c3d4»", "password": "«two words»"}'),
        ("SECRET", f"postgres://app:«s3cret»@db/x and «{KEY}»"),
        ("SECRET", "Authorization: Bearer «abcDEF123456.xyz» and the secret token: «f00dfeed99»"),
    ],
)
def test_what_is_found(name, marked):
    expected = [(part.partition("»")[0], name) for part in marked.split("«")[1:]]
    assert found(marked.replace("«", "").replace("»", "")) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Call on 2024-01-31 12:30:45, 31.01.2024 or 01/02/2024 10:15.",
        "From 1914-1918 and 1939 - 1945, pp. 1123-1145",
        "It cost $1 234 567, 1,234,567.89 or 12 500 000, up +1234567.",
        "pi is 3.14159265, at 59.913868 10.752245",
        "Order 415-555-0132, invoice no. 0123 456 789, INV-2024-001-123",
        "ISBN 978-3-16-148410-0, bar code 4006381333023, at 1706659200000",
        "4111 1111 1111 1112 and DE89 3704 fail",
        "version 1.2.3.4, 1.2.3.4.5, 999.1.1.1, a[1::2], std::vector, 12:30:45",
        "logo@2x.png, @mira, a@b, lodash@4.17.21",
        "The password is wrong. Password reset, a token of thanks, the secret is out. password: null",
        "2019\n2020\n2021\n2022 2023 2024 2025 2026",
        "12345678A, passport 2024",
        "Springfield, IL 62704-1234",
    ],
)
def test_what_only_looks_like_an_identifier(text):
    assert found(text) == []


def test_a_type_keeps_its_match_when_only_another_is_asked_for():
    assert find_identifiers("Call about 536-90-4399", ["PHONE"]) == []


def test_a_pattern_names_an_identifier_only_as_a_whole():
    assert [named_by(source) for source in ("[[:EMAIL:]]", "[[:alpha:]]", "x[[:EMAIL:]]")] == ["EMAIL", None, None]


def test_time_is_linear_on_repetitive_text():
    def seconds(text):
        started = time.process_time()
        find_identifiers(text)
        return time.process_time() - started

    units = ["1", "1 ", "1-", "a", "a@", "a.", "a:", "AB12 ", "pin ", "token=", "(1)", "eyJ", "://a:", "ssn ", " ", "+"]
    for unit in [*units, "".join(random.Random(0).choices(units, k=20))]:
        short = unit * (1000 // len(unit))
        assert seconds(short * 8) < 24 * seconds(short) + 0.05, unit
