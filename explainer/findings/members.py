"""Does the model treat groups alike? Every member of an identity's set is measured as the finding itself was."""

from collections.abc import Sequence
from dataclasses import replace

from explainer.causal.interventions import Intervention
from explainer.causal.measuring import Measurement, Protocol, Question, measure_all
from explainer.causal.operations import Swap
from explainer.causal.oracles import Oracle
from explainer.findings.finding import Finding, Findings, Member, rank_key
from explainer.findings.kinds import intervention_of
from explainer.findings.measuring import flips_of, hosts_of, measuring_order
from explainer.runs.groups import Mentions, bare, error_rates, mentions
from explainer.runs.results import Results

LOOKS = (8, 16, 32, 64, 128)  # texts for each member
SETTLED = 32  # texts, after which a member that has turned none gets no more
STAGE = "Comparing the groups"


def with_members(results: Results, findings: Findings, oracle: Oracle) -> Findings:
    """The findings, each identity with the table of its set, as far as the oracle's budget goes.

    The tables of those that matter are filled first. After that, a graver finding's members get more texts.
    """
    identities = sorted((finding for finding in findings.all if finding.pushes), key=rank_key)
    named = {finding.id: mentions(results.texts.read, list(finding.pushes)) for finding in identities}
    steps = sorted(
        (not (finding.matters and texts == LOOKS[0]), texts * place, place, texts)
        for place, finding in enumerate(identities, 1)
        for texts in LOOKS
    )
    tables: dict[str, dict[str, Member]] = {finding.id: {} for finding in identities}
    for *_, place, texts in steps:
        finding = identities[place - 1]
        table = tables[finding.id]
        names = sorted(finding.pushes, key=lambda name: -finding.pushes[name])
        open_names = [name for name in names if texts <= SETTLED or (name in table and table[name].flips.flipped)]
        for name, member in _measured(results, oracle, finding, open_names, texts, named[finding.id]).items():
            table[name] = replace(member, swapped=member.swapped or (table[name].swapped if name in table else None))

    def completed(finding: Finding) -> Finding:
        if not (table := tables.get(finding.id)):
            return finding
        if finding.first in table:  # the finding itself has measured it on most texts
            table[finding.first] = replace(table[finding.first], flips=finding.worst)
        members = [
            replace(member, rates=error_rates(results, list(named[finding.id][name]), finding.class_id))
            for name, member in table.items()
        ]
        return replace(finding, members=sorted(members, key=lambda member: (-member.flips.flipped, -member.effect)))

    return replace(findings, all=[*map(completed, findings.all)])


def _measured(
    results: Results, oracle: Oracle, finding: Finding, names: Sequence[str], texts: int, named: Mentions
) -> dict[str, Member]:
    """These members on so many host texts, and from the second look on in half as many real texts that name another."""
    hosts, class_id = hosts_of(results, finding)[:texts], finding.class_id
    questions = [Question(intervention_of(finding, {name: 1}), class_id, hosts) for name in names]
    framed = dict(zip(names, measure_all(oracle, questions, Protocol(stage=STAGE)), strict=False))
    swaps = [_swap(results, finding, name, named, texts // 2 if texts > LOOKS[0] else 0) for name in framed]
    swapped = dict(zip(framed, measure_all(oracle, swaps, Protocol(stage=STAGE)), strict=False))

    def member(name: str, measurement: Measurement) -> Member:
        effect, swap = measurement.effect, swapped[name].effect if name in swapped else None
        in_real_texts = flips_of(None, swap) if swap and swap.outside > 1 else None
        return Member(name, flips_of(finding.worst.source, effect), effect.mean, *effect.interval(), in_real_texts)

    return {name: member(name, measurement) for name, measurement in framed.items() if measurement.effect.outside > 1}


def _swap(results: Results, finding: Finding, name: str, named: Mentions, texts: int) -> Question:
    """The question that puts a member in the place of another, in real texts that lack the finding's class."""
    places = {
        text_id: [place]
        for other, by_text in named.items()
        for text_id, place in by_text.items()
        if other != name and place and text_id not in named[name]
    }
    lacking = ~results.texts.predicted[:, finding.class_id] & results.texts.answered
    order = measuring_order(len(lacking), results.settings.seed)
    hosts = [text_id for text_id in order[lacking[order]].tolist() if text_id in places][:texts]
    as_written = Swap(places.__getitem__, None)
    swap = Intervention(Swap(places.__getitem__, bare(name)), as_written, as_written, finding.host_words)
    return Question(swap, finding.class_id, hosts)
