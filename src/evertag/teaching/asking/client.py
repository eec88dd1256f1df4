"""Send requests to a server that speaks OpenAI's chat completions, and to nothing else."""

import asyncio
import json
import os
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from evertag import arguments
from evertag.errors import EvertagError, cause_of, require
from evertag.teaching.asking.replies import Flaw, Reply, UnusableReply
from evertag.teaching.asking.request import Request
from evertag.text.findings import quote

if TYPE_CHECKING:
    import openai
    from anyio.from_thread import BlockingPortal

KEY_VARIABLE = "EVERTAG_ASK_KEY"
TIMEOUT = 120
"""The seconds that one question may take by default, with its retries. A model on a CPU can need a minute."""
_LONGEST_TIMEOUT = 86_400
_RETRIES = 5  # the library backs off for about 15 seconds in all, or for as long as Retry-After says
_THINKING_TOKENS = 4000  # added for a model that has shown that it thinks before it answers
_LONGEST_DETAIL = 200  # characters of a server's own words in a message
_ROUTE = "/chat/completions"
_FIELD_REFUSALS = (400, 422, 500)  # the statuses with which servers refuse a field that they do not know
_SENTENCE_REFUSALS = (400, 413, 422)  # and a sentence that is too long, or against their policy


@dataclass(frozen=True)
class LanguageModel:
    """A model, and the base URL of its server. Making one checks the arguments, and sends nothing."""

    url: str
    name: str
    timeout: float = TIMEOUT

    def __post_init__(self) -> None:
        _check_url(arguments.instance("The language model's address", self.url, str, "a URL"))
        if not isinstance(self.name, str) or not self.name.strip() or not self.name.isprintable():
            arguments.refuse("The language model's name", self.name, "the name that its server knows it by")
        if not arguments.number("The timeout", self.timeout, _LONGEST_TIMEOUT, "a number of seconds"):
            arguments.refuse("The timeout", self.timeout, "a number of seconds above 0")
        _read_key()
        if find_spec("openai") is None:  # to import it takes a second, which only a run needs to spend
            require("openai", extra="ask", purpose="Asking a language model")

    @contextmanager
    def connect(self) -> Iterator["Connection"]:
        """Requests run in a thread of their own, and are cancelled when the block ends."""
        from anyio.from_thread import start_blocking_portal

        key = _read_key()
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(self._make_client(key)) as client:
            connection = Connection(self, client, portal, key)
            try:
                yield connection
            finally:
                connection.cancel()

    def _make_client(self, key: str) -> "openai.AsyncOpenAI":
        import openai

        async def replace_headers(request: Any) -> None:
            """The library adds keys, accounts and headers from OPENAI_* variables, which are for another server."""
            request.headers.clear()
            request.headers["Host"] = request.url.netloc.decode("ascii")
            request.headers["User-Agent"] = "evertag"
            request.headers["Accept"] = "application/json"
            request.headers["Content-Type"] = "application/json"
            request.headers["Content-Length"] = str(len(request.content))
            if key:
                request.headers["Authorization"] = f"Bearer {key}"

        http_client = openai.DefaultAsyncHttpxClient(
            follow_redirects=False,
            trust_env=urlsplit(self.url).scheme == "https",  # a proxy could read plain HTTP, but only tunnels HTTPS
            event_hooks={"request": [replace_headers]},
        )
        return openai.AsyncOpenAI(
            base_url=self.url.rstrip("/").removesuffix(_ROUTE),
            api_key="replaced",  # the library never holds the key, so it cannot log it
            timeout=None,  # its own would send the question again to a server that is still working on it
            max_retries=_RETRIES,
            http_client=http_client,
        )


class Connection:
    """Requests to one model. It remembers what the server turns out to need."""

    def __init__(self, model: LanguageModel, client: "openai.AsyncOpenAI", portal: "BlockingPortal", key: str) -> None:
        self._model = model
        self._client = client
        self._portal = portal
        self._key = key
        self._refused_fields: set[str] = set()
        self._thinks = False
        self._under_way: list[Future[Reply]] = []

    def send(self, request: Request) -> Future[Reply]:
        """The future raises `UnusableReply` if other sentences may fare better, and `EvertagError` if none can."""
        future = self._portal.start_task_soon(self._ask, request)
        self._under_way = [*(other for other in self._under_way if not other.done()), future]
        return future

    def cancel(self) -> None:
        for future in self._under_way:
            future.cancel()

    async def _ask(self, request: Request) -> Reply:
        had_room_to_think = self._thinks
        reply = await self._complete(request)
        if reply.ran_out_thinking and not had_room_to_think:
            self._thinks = True
            return await self._complete(request)
        return reply

    async def _complete(self, request: Request) -> Reply:
        import openai

        body = self._compose(request)
        try:
            async with asyncio.timeout(self._model.timeout):
                completion = await self._client.post(_ROUTE, body=body, cast_to=str)
        except TimeoutError:
            detail = f"Nothing came within {self._model.timeout:g} seconds. For a slow server, raise --ask-timeout."
            raise UnusableReply(Flaw.MISSING, detail) from None
        except openai.APIConnectionError as error:
            cause = self._excerpt(cause_of(error.__cause__ if isinstance(error.__cause__, Exception) else error))
            raise UnusableReply(Flaw.MISSING, f"The connection failed: {cause}. Check that the server runs.") from None
        except openai.APIStatusError as error:
            status = error.status_code
            said = error.response.text
        else:
            return self._read(completion)

        if status in _FIELD_REFUSALS and (fields := _find_named_fields(said, body)):
            self._refused_fields |= fields
            return await self._complete(request)
        raise self._explain(status, said)

    def _compose(self, request: Request) -> dict[str, Any]:
        n_tokens = request.count_reply_tokens()
        if self._thinks:
            n_tokens += _THINKING_TOKENS
        limit = "max_completion_tokens" if "max_tokens" in self._refused_fields else "max_tokens"
        optional = {"response_format": request.response_format(), "temperature": 0, limit: n_tokens}
        accepted = {field: value for field, value in optional.items() if field not in self._refused_fields}
        return {"model": self._model.name, "messages": request.messages(), **accepted}

    def _read(self, completion: str) -> Reply:
        try:
            return Reply.of(json.loads(completion)["choices"][0])
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            detail = f"It sent {self._excerpt(completion)}, which is no chat completion. Check the address."
            raise UnusableReply(Flaw.MISSING, detail) from None

    def _explain(self, status: int, said: str) -> Exception:
        fact = f"It answered {status}: {self._excerpt(said)}."
        if status in _SENTENCE_REFUSALS:
            return UnusableReply(Flaw.REFUSED, fact)
        if status in (408, 409, 429) or status >= 500:
            return UnusableReply(Flaw.MISSING, f"{fact} Try again later.")
        if status in (401, 403):
            remedy = f"Check {KEY_VARIABLE}." if self._key else f"Put the server's key in {KEY_VARIABLE}."
        elif status < 400:
            remedy = "No redirect is followed, since your text goes only where you send it. Give the final address."
        else:
            remedy = "Check the model's name, and that the address is the base URL, which usually ends in /v1."
        return EvertagError(f"{self._model.url} did not take the question. {fact} {remedy}")

    def _excerpt(self, said: str) -> str:
        """A server that refuses a key may repeat it, as it is or as JSON writes it."""
        if self._key:
            in_json = json.dumps(self._key)[1:-1]
            for form in (in_json.replace("/", r"\/"), in_json, self._key):
                said = said.replace(form, "[key]")
        return quote(said.strip(), _LONGEST_DETAIL)


def _find_named_fields(refusal: str, body: dict[str, Any]) -> set[str]:
    """The fields that a request can do without, and that the server's refusal names."""
    refusal = refusal.replace("json_schema", "response_format")
    return {field for field in body.keys() - {"model", "messages"} if field in refusal}


def _check_url(url: str) -> None:
    """An address that is refused is not repeated, since it may hold a secret."""
    try:
        parts = urlsplit(url)
        is_web_address = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_web_address = False
    if not is_web_address or not url.isprintable() or " " in url:
        raise EvertagError(
            "The language model's address is not a URL. Give its server's base URL, as in http://localhost:8080/v1."
        )
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise EvertagError(
            "The language model's address has a user name, a password, a query or a fragment. "
            f"Give the base URL alone, and put any key in {KEY_VARIABLE}."
        )


def _read_key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise EvertagError(f"{KEY_VARIABLE} has a line break or a character outside ASCII. Set it to the key alone.")
    return key
