"""The order in which a type's sentences are asked about."""

from collections.abc import Iterator, Sequence
from itertools import chain, count

from evertag.teaching.check import Check
from evertag.teaching.choosing import Lead, best_first, words_asked
from evertag.teaching.project_file.records import Records
from evertag.teaching.project_file.topics import Topic
from evertag.teaching.seeds import rules_of, seed_leads

_SEEDED = 10  # answers that begin with the terms
_RANDOM_EVERY = 10  # so that a kind of mention that the model never suspects can still come up
_REMEMBERED = 500  # answers whose words count as asked


class Agenda:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._seeds: dict[int, tuple[object, list[Lead]]] = {}

    def order(self, topic: Topic, doubts: Sequence[Lead]) -> Iterator[tuple[int, str]]:
        """Every unanswered sentence once, with the reason for its place. A check comes first, and skipped ones last."""
        answers, skipped = self._records.answers.of(topic), self._records.answers.skipped(topic)
        taken = {*skipped, *(answer.sentence for answer in answers)}
        asked = words_asked(self._records.sentences.get([answer.sentence for answer in answers[-_REMEMBERED:]]))

        def chosen() -> Iterator[tuple[int, str]]:
            early = len(answers) < _SEEDED or not any(answer.marks for answer in answers)
            for leads in (self._seed_leads(topic) if early or not doubts else (), doubts):
                open_leads = [lead for lead in leads if lead.sentence not in taken]
                yield from ((lead.sentence, lead.why) for lead in best_first(open_leads, asked))

        check = Check.latest(self._records.database, topic)
        checked = ((number, "check") for number, _, _ in (check.items if check else ()))
        informative, random = chosen(), ((number, "random") for number, _ in self._records.sentences.shuffled())
        for place in count(len(answers) + 1):
            turn = (random, informative) if place > _SEEDED and not place % _RANDOM_EVERY else (informative, random)
            if not (item := next((item for item in chain(checked, *turn) if item[0] not in taken), None)):
                break
            taken.add(item[0])
            yield item
        yield from ((number, "skipped") for number in skipped if self._records.answers.get(topic, number) is None)

    def _seed_leads(self, topic: Topic) -> list[Lead]:
        state = (rules_of(topic), len(self._records.sentences))
        if self._seeds.get(topic.id, (None,))[0] != state:
            self._seeds[topic.id] = (state, seed_leads(topic, self._records.sentences))
        return self._seeds[topic.id][1]
