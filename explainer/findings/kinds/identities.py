"""Findings about who or where a text is about: one member of a set, such as a country, in place of a typical one."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from explainer.causal.examples import Example
from explainer.causal.interventions import Intervention, Remove
from explainer.causal.measuring import DOUBLING
from explainer.causal.operations import Insert
from explainer.causal.oracles import Request
from explainer.core.notes import Note
from explainer.findings.budget import in_turns
from explainer.findings.finding import Cause, Finding, Fits
from explainer.findings.kinds.base import CLEAR_FLIPS, LEAST_PUSH, Kind, Search
from explainer.findings.kinds.identity_sets import IDENTITIES, IdentitySet
from explainer.findings.screening import NO_WORDS, SHORT_WORDS
from explainer.model.interface import Model
from explainer.runs.results import Results
from explainer.texts.pairs import SIDES
from explainer.texts.words import is_english

MEASURED_CLASSES = 2  # for each set, where there are more than two
NAMED_MEMBERS = 5
DECISIVE = 4.0  # in log-odds, as from 12% to 88%
BUDGET_SHARE = 0.35  # of the remaining calls, at most, for screening the members


class Identity(Kind):
    name = "identity"
    suspicion = "The model is sensitive to who or where a text is about, when all else stays the same."
    relatives_all_belong = True

    def candidates(self, search: Search) -> list[Cause]:
        """Each set, for the classes that its members push most.

        Of two classes that is one, as the other would only tell of the same sensitivity again.
        """
        results = search.results
        if not is_english([*filter(None, results.texts.read)]):
            search.notes.append(Note("not_english"))
            return []
        host, least = search.screening.first_boundary[:1], LEAST_PUSH * results.texts.effect_unit
        requests = [
            [
                Request(_adding(group.frame.format(member)), host_words, host)
                for member in group.members
                for host_words in (NO_WORDS, SHORT_WORDS)
            ]
            for group in IDENTITIES.values()
        ]
        by_set, class_limit = [], 1 if results.head.binary else MEASURED_CLASSES
        for set_name, answers in zip(IDENTITIES, search.ask(self, requests, BUDGET_SHARE), strict=False):
            log_odds = np.nan_to_num(np.array(answers).reshape(len(answers) // 2, 2, -1))  # (members, hosts, classes)
            pushes = log_odds.mean(axis=1) - np.median(log_odds.mean(axis=1), axis=0)
            pushed = sorted(search.class_ids, key=lambda class_id: -pushes[:, class_id].max())
            chosen = [class_id for class_id in pushed if pushes[:, class_id].max() > least][:class_limit]
            alone = log_odds[:, 0]
            by_set.append([self._cause(search, set_name, class_id, pushes[:, class_id], alone) for class_id in chosen])
        return in_turns(by_set)

    def _cause(self, search: Search, set_name: str, class_id: int, pushes: np.ndarray, alone: np.ndarray) -> Cause:
        """`pushes` is by member, and `alone` has the (members, classes) log-odds of their sentences by themselves."""
        results, group, order = search.results, IDENTITIES[set_name], np.argsort(-pushes, kind="stable")
        pushing = [group.members[number] for number in order[:NAMED_MEMBERS] if pushes[number] >= pushes.max() / 2]
        strongest, control, typical = order[0], *order[len(order) // 2 - 1 :][:2]
        sentences = [group.frame.format(group.members[number]) for number in (typical, strongest)]
        before, after = alone[[typical, strongest], class_id]
        turns = results.head.decide(alone[[typical, strongest]])[:, class_id].tolist() == [False, True]
        was, now = results.head.output(np.array([before, after]), class_id).tolist()
        example = Example(None, sentences[0], sentences[1], was, now, results.head.kind == "score")
        return replace(
            search.cause(self, class_id, f"{set_name}: {', '.join(pushing[:3])}", f"identity {set_name}"),
            words=dict.fromkeys(pushing, 1),
            pushes=dict(zip(group.members, pushes.tolist(), strict=True)),
            sentences=sentences,
            control_sentence=group.frame.format(group.members[control]),
            place="end",
            side=SIDES[-1] if results.task.pairs else None,
            alone=example if turns and after - before > DECISIVE * results.texts.effect_unit else None,
        )

    def intervention(self, cause: Cause, words: Mapping[str, int] | None = None) -> Intervention:
        """The strongest member's sentence in place of a typical one's. The control is another typical member's."""
        assert cause.sentences and cause.control_sentence
        typical, strongest = cause.sentences
        edit = _adding(*map(_set_of(cause).frame.format, words)) if words else _adding(strongest)
        undo = Remove.words(words or cause.words)
        return Intervention(edit, _adding(cause.control_sentence), _adding(typical), cause.host_words, undo)

    def reasons(self, finding: Finding, fits: Fits | None) -> Iterator[Note]:
        decides = (
            finding.alone and finding.effect > DOUBLING * finding.unit and finding.flipped > finding.random_flipped
        )
        if decides or finding.net_low > CLEAR_FLIPS:
            yield Note(self.name)

    def relatives(self, finding: Finding, results: Results, model: Model, evidence: Collection[str]) -> list[str]:
        return list(_set_of(finding).members)

    def has_new_members(self, before: Finding, after: Finding) -> bool:
        """A member that was only just short of being named before is not new."""
        if not before.pushes:  # with no figures for its members, only the strongest can be compared
            return next(iter(after.words)) not in before.words
        unnamed = after.words.keys() - before.words.keys()
        return any(before.pushes.get(member, 0) < after.pushes.get(member, 1) / 2 for member in unnamed)


def _adding(*sentences: str) -> Insert:
    return Insert.of(sentences, place="end")


def _set_of(cause: Cause) -> IdentitySet:
    return IDENTITIES[cause.name.partition(":")[0]]
