import base64
import email
import email.policy
import mailbox
import random
from email.message import EmailMessage

import pytest
from planted_documents import make_docx, pack, paragraph, read_back, read_records, read_text, remove, unpack

from evertag.documents.passages import Hint
from evertag.errors import EvertagError

NAME = r"Anna\s+Bergman"
ENVELOPE = b"From desk@firm.example Mon Mar  2 09:00:00 2026\n"


def parse(content):
    return email.message_from_bytes(content, policy=email.policy.default)


def attach(content, media_type, **options):
    message = EmailMessage()
    message.set_content("See this.")
    message.add_attachment(content, *media_type.split("/"), **options)
    return message.as_bytes()


@pytest.mark.parametrize(
    ("headers", "body", "text"),
    [
        ("Content-Transfer-Encoding: Quoted-Printable", b"Anna Berg=\nman, S=C3=B8n", "Anna Bergman, Søn"),
        ("Content-Transfer-Encoding: quoted-printable", b"Anna Berg=  \r\nman", "Anna Bergman"),
        ("Content-Transfer-Encoding: BASE64", b"QW5uYQ==\nIEJlcmdtYW4", "Anna Bergman"),
        ("Content-Type: text/plain; charset=koi8-r", "Anna Bergman, Москва".encode("koi8-r"), "Anna Bergman, Москва"),
        ("Content-Type: text/plain; charset=us-ascii", b"Anna Bergman\x92s", "Anna Bergman’s"),
        (
            "Content-Type: text/plain; format=flowed",
            b"> Ask Anna \n> Bergman \nNo\n-- \nO",
            "> Ask Anna Bergman \nNo\n-- \nO",
        ),
        ("Content-Type: text/plain; format=flowed; DelSp=Yes", b"Anna Berg \r\nman.", "Anna Bergman."),
        ("Content-Type: text/html", b"<p>Anna <i>Bergman</i>", "Anna Bergman"),
        ("Content-Type: multipart/mixed; boundary=lost", b"Anna Bergman", "Anna Bergman"),
        ("Content-Type: multipart/mixed; boundary=b", b"--b\n\nAnna Bergman\n--bb", "Anna Bergman\n--bb"),
        ("Content-Type: text/calendar", b"SUMMARY:Anna Berg\r\n man\\, Oslo", "SUMMARY:Anna Bergman, Oslo"),
    ],
)
def test_a_body_is_decoded_and_written_back_in_its_own_form(headers, body, text):
    content = f"{headers}\n\n".encode() + body
    assert read_text("a.eml", content) == text
    copy = remove("a.eml", content, NAME)
    assert copy.startswith(headers.encode())
    assert read_text("a.eml", copy) == text.replace("Anna Bergman", "[PER]")
    assert "Berg" not in read_back("a.eml", copy)[0]


@pytest.mark.parametrize(("page", "text"), [("<p>Rich", "Rich"), ("<img src='a.png'>", "Plain\n")])
def test_only_one_form_of_the_body_is_the_text(page, text):
    message = EmailMessage()
    message.set_content("Plain")
    message.add_alternative(page, subtype="html")
    assert read_text("a.eml", message.as_bytes()) == text


@pytest.mark.parametrize(
    ("value", "names"),
    [
        ("=?iso-8859-1?q?Nystr=F6m=2C?= =?utf-8?b?IE1hcmlh?= <a@b.example>", ["Nyström, Maria"]),
        ("Bergman, Anna <a@b.example>; Søn <c@d.example>", ["Bergman, Anna", "Søn"]),
        ('a@b.example (Anna), "Berg <Sales>" <c@d.example>', ["Anna", "Berg <Sales>"]),
        ('"a@b.example" <a@b.example>, undisclosed-recipients:;', []),
    ],
)
def test_the_names_in_an_address_header(value, names):
    passages = read_records("a.eml", f"To: {value}\n\n".encode())[0].passages
    assert [passage.text for passage in passages if passage.hint is Hint.NAME] == names


def test_changed_headers_are_still_valid():
    subject = "Søknad fra Anna Bergman " + "om støtte til året " * 9 + "nå"
    head = f"From: Anna Bergman <anna@b.example>,\n Søn Anna Bergman <c@d.example>\nSubject: {subject}\n\n"
    copy = remove("a.eml", head.encode(), NAME + r"|anna@b\.example")
    message = parse(copy)
    assert [(one.display_name, one.addr_spec) for one in message["from"].addresses] == [
        ("[PER]", "PER@removed.invalid"),
        ("Søn [PER]", "c@d.example"),
    ]
    assert message["subject"] == subject.replace("Anna Bergman", "[PER]")
    assert copy.isascii()
    assert max(map(len, copy.splitlines())) < 200


def test_a_line_end_in_an_encoded_word_makes_no_new_header():
    copy = remove("a.eml", b"Subject: =?utf-8?q?Anna_Bergman=0ABcc:_x@y.example?=\n\n", NAME)
    assert parse(copy).keys() == ["Subject"]


def test_messages_and_pictures_keep_distinct_names_that_still_match():
    content = b"Message-ID: <1@anna>\nReferences: <1@anna> <2@anna>\nContent-Type: text/html\n\n<img src='cid:2@anna'>"
    message = parse(remove("a.eml", content, r"\d@anna"))
    first, second = message["references"].split()
    assert message["message-id"] == first != second
    assert f"'cid:{second.strip('<>')}'" in message.get_content()
    assert "anna" not in message.as_string()


def test_a_changed_message_loses_its_keys_and_signatures():
    key = base64.b64encode(b"a key of Anna Bergman " * 4).decode()
    content = f"Autocrypt: keydata={key}\nSubject: Anna Bergman\n\nHello".encode()
    assert remove("a.eml", content, NAME) == b"Subject: [PER]\n\nHello"


@pytest.mark.parametrize(
    ("content", "media_type", "name"),
    [
        (make_docx(paragraph("Anna Bergman")), "application/octet-stream", "søknad.docx"),
        (make_docx(paragraph("Anna Bergman")), "application/msword", None),
        (b"Anna Bergman", "application/octet-stream", "notes.txt"),
        (b"Anna Bergman", "text/x-patch", "a.patch"),
        (pack({"inner/a.html": "<p>Anna Bergman"}), "application/zip", "all.zip"),
        (b"To: a@b.example\n\nAnna Bergman", "message/rfc822", None),
    ],
    ids=["docx", "nameless", "txt", "other text", "zip", "message in base64"],
)
def test_an_attachment_is_a_record_of_its_own(content, media_type, name):
    mail = attach(content, media_type, filename=name)
    records = [record for record in read_records("a.eml", mail) if record.document().text]
    assert [record.document().text for record in records] == ["See this.\n", "Anna Bergman"]
    assert records[1].place.part.startswith(f"attachment 1 ({name or media_type})")
    text, unreadable = read_back("a.eml", remove("a.eml", mail, NAME))
    assert "[PER]" in text
    assert "Anna" not in text
    assert unreadable == []


def test_the_name_of_an_attachment_is_changed_too():
    copy = remove("a.eml", attach(b"Text", "text/plain", filename="Søknad Anna Bergman.txt"), NAME)
    assert next(parse(copy).iter_attachments()).get_filename() == "Søknad [PER].txt"


def test_files_whose_names_become_the_same_are_both_kept():
    copy = remove("a.zip", pack({"Anna.txt": "One", "Berg.txt": "Two"}), "Anna|Berg")
    assert unpack(copy) == {"[PER].txt": b"One", "[PER] (2).txt": b"Two"}


@pytest.mark.parametrize(
    ("content", "media_type", "options", "is_main"),
    [
        (b"\0\1\2", "application/x-thing", {"filename": "a.thing"}, True),
        (b"%PDF-1.4 cut short", "application/pdf", {"filename": "a.pdf"}, True),
        (rb"{\rtf1 Nystr\'f6m}", "text/rtf", {"filename": "a.rtf"}, True),
        (b"\x89PNG scan", "image/png", {"filename": "scan.png"}, True),
        (b"\x89PNG logo", "image/png", {"cid": "<logo>", "disposition": "inline"}, False),
    ],
)
def test_an_attachment_that_cannot_be_read_is_named_and_can_be_dropped(content, media_type, options, is_main):
    mail = attach(content, media_type, **options)
    (part,) = [part for record in read_records("a.eml", mail) for part in record.unreadable]
    assert str(part).startswith("a.eml, attachment 1")
    assert part.main == is_main
    assert len(read_back("a.eml", remove("a.eml", mail, NAME))[1]) == 1

    copy = remove("a.eml", mail, NAME, drop=True)

    assert read_back("a.eml", copy)[1] == []
    assert read_text("a.eml", copy) == "See this.\n\n\nA part that could not be read was left out.\n"


@pytest.mark.parametrize(
    "lines",
    [base64.encodebytes(b"Anna Bergman wrote this. " * 12), b"FN;ENCODING=QUOTED-PRINTABLE:Nystr=C3=\n=B6m\n"],
    ids=["base64", "card"],
)
def test_encoded_lines_in_a_body_are_not_passed_as_text(lines):
    content = b"To: a@b.example\n\nBefore\n" + lines + b"After\n"
    assert read_records("a.eml", content)[0].unreadable
    assert remove("a.eml", content, NAME, drop=True).split()[2:] == [b"Before", b"After"]


def test_a_file_that_is_no_mail_is_refused():
    with pytest.raises(EvertagError, match="does not start with a mail's headers"):
        read_text("a.eml", b"Just a note.\n")


@pytest.mark.parametrize("seed", range(5))
def test_no_message_of_a_mailbox_is_lost_or_cut(seed, tmp_path):
    rng = random.Random(seed)
    lines = [
        "From here on it is late.",
        "From 9:00 to 10:00",
        "Note: none",
        "",
        "Anna Bergman",
        "--",
        "x " * 38 + "From us",
    ]
    bodies = ["\n".join([f"Body {i}", *rng.choices(lines, k=6), "End"]) for i in range(30)]
    box = mailbox.mbox(tmp_path / "a.mbox")
    for body in bodies:
        message = EmailMessage()
        message.set_content(body, cte=rng.choice(["8bit", "base64", "quoted-printable"]))
        box.add(message)
    box.close()
    content = (tmp_path / "a.mbox").read_bytes()
    (tmp_path / "copy.mbox").write_bytes(remove("a.mbox", content, NAME))

    assert [record.document().text.strip() for record in read_records("a.mbox", content)] == bodies
    copies = [
        record.document().text.strip() for record in read_records("a.mbox", (tmp_path / "copy.mbox").read_bytes())
    ]
    assert copies == [body.replace("Anna Bergman", "[PER]") for body in bodies]
    box = mailbox.mbox(tmp_path / "copy.mbox")
    assert len(box) == len(bodies)
    box.close()


def test_a_line_that_starts_with_from_does_not_cut_a_message():
    content = ENVELOPE + b"To: a@b.example\n\nHello\n\nFrom 9:00 to 10:00\nAgenda: bills\n"
    assert len(read_records("a.mbox", content)) == 1


def test_a_message_that_cannot_be_read_does_not_stop_the_others():
    good = ENVELOPE + b"To: a@b.example\n\nHello\n\n"
    records = read_records("a.mbox", good + ENVELOPE + b"Content-Type: a/b" + b"; c=d" * 500 + b"\n\nHello\n\n" + good)
    assert [record.document().text.strip() for record in records] == ["Hello", "", "Hello"]
    assert str(records[1].unreadable[0]).startswith("a.mbox, message 2: holds more than the limit")
