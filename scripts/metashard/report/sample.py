"""One sample's page. It is given nothing of the other samples."""

from collections.abc import Callable
from dataclasses import dataclass

from metashard.exports.bedgraph import finding_keys
from metashard.index.database import Contigs
from metashard.io.declared import Declared
from metashard.io.entries import Sample
from metashard.model.result import COUNTED, Finding, Profile
from metashard.model.tracks import Track
from metashard.report import RunFacts, browser_data, charts
from metashard.report.declarations import Comparer
from metashard.report.rendering import as_json, render, with_data
from metashard.report.statuses import FOUND, STATUSES, as_reported, is_unmet_target

MAX_PAGE_BYTES = 9_500_000
OPEN_CARDS = 30  # more would print as a book


@dataclass(frozen=True)
class Card:
    """A finding with its charts."""

    finding: Finding
    key: str  # names it in the address
    undeclared: bool
    differences: charts.Histogram | None
    strip: charts.Strip | None


def draw_sample(
    sample: Sample,
    profile: Profile,
    tracks: list[Track],
    contigs_of: Callable[[int], Contigs],
    facts: RunFacts,
    declared: list[Declared],
) -> str:
    profile = as_reported(profile)
    comparer = Comparer(facts)
    comparison = comparer.compare(profile, declared)
    undeclared = set(map(id, comparison.undeclared if comparison else ()))
    wanted = {finding.genome for finding in profile.findings}
    track_of = {track.genome: track for track in tracks if track.genome in wanted and len(track.depth)}
    strips, genomes = {}, {}
    for genome, track in track_of.items():
        contigs = contigs_of(genome)  # one at a time: a million names take 70 MB
        strips[genome] = charts.depth_strip(track, contigs)
        genomes[genome] = browser_data.encode_contigs(track, contigs, len(track_of))
    cards = [
        Card(
            finding,
            key,
            id(finding) in undeclared,
            charts.difference_histogram(finding.differences, finding.differences_if_present),
            None if finding.genome is None else strips.get(finding.genome),
        )
        for finding, key in zip(profile.findings, finding_keys(profile.findings))
    ]
    cards.sort(key=lambda card: _importance(card.finding))
    page = render(
        "sample.html",
        ("format.js", "genome.js", "depth_plot.js", "browser.js") if strips else (),
        sample=sample,
        profile=profile,
        facts=facts,
        cards=cards,
        found=[card for card in cards if card.finding.status in FOUND],
        targets=[card.finding for card in cards if is_unmet_target(card.finding)],
        charted=[card for card in cards if card.differences or card.strip],
        by_status={status: [card for card in cards if card.finding.status == status] for status in STATUSES},
        comparison=comparison,
        clade=facts.taxonomy[comparer.clade].name if comparer.clade else "",
        unassigned=1 - profile.assigned / profile.reads if profile.reads else None,
        inserts=charts.insert_histogram(profile.insert_sizes),
        open_cards=OPEN_CARDS,
    )
    if not strips:
        return page
    data = {
        "views": [
            {"key": card.key, "genome": card.finding.genome, "status": card.finding.status}
            for card in cards
            if card.strip
        ],
        "genomes": genomes,
        "coding": {"one": browser_data.CODE_OF_ONE, "perDoubling": browser_data.CODES_PER_DOUBLING},
        "listed": browser_data.STRONGEST_BINS,
    }
    room = MAX_PAGE_BYTES - len(page.encode()) - len(as_json(data))
    for encoded, levels in zip(genomes.values(), browser_data.encode_depths(list(track_of.values()), room)):
        encoded["levels"] = levels
    return with_data(page, data)


def _importance(finding: Finding) -> tuple[int, float, int, int]:
    group = 0 if finding.status in COUNTED else list(STATUSES).index(finding.status)
    return group, -(finding.genome_share or 0), -finding.reads, finding.taxid
