"""One sample's page. It is given nothing of the other samples."""

from collections.abc import Callable
from dataclasses import dataclass

from metashard.entries import Sample
from metashard.exports.bedgraph import finding_keys
from metashard.index.database import Contigs
from metashard.model.result import COUNTED, Finding, Profile, dna_share_of
from metashard.model.tracks import Track
from metashard.report import RunFacts, browser_data, charts
from metashard.report.composition import by_share, host_share, parts_of
from metashard.report.letterhead import Letterhead
from metashard.report.rendering import as_json, clade_name, render, with_data
from metashard.report.statuses import FOUND, STATUSES, as_reported, conflicting, is_bounded
from metashard.verdict.bounds import is_against_organelles, testable_share, whole_of
from metashard.verdict.checks import LABEL
from metashard.verdict.records import RESULTS, Note, SampleVerdict
from metashard.verdict.shares import measured_in

MAX_PAGE_BYTES = 9_500_000
FIRST_VIEW_TAXA = 6
OPEN_CARDS = 30  # more would print as a book


@dataclass(frozen=True)
class Card:
    """A finding with its charts."""

    finding: Finding
    key: str  # names it in the address
    undeclared: bool
    note: Note
    differences: charts.Histogram | None
    strip: charts.Strip | None


def draw_sample(
    sample: Sample,
    profile: Profile,
    verdict: SampleVerdict,
    tracks: list[Track],
    contigs_of: Callable[[int], Contigs],
    facts: RunFacts,
    letterhead: Letterhead,
) -> str:
    profile = as_reported(profile, facts.taxonomy)
    undeclared, own, verdict = conflicting(verdict), verdict, verdict.reported
    notes = {note.finding: note for note in own.notes}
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
            at in undeclared,
            notes.get(at, Note(at)),
            charts.difference_histogram(finding.differences, finding.differences_if_present),
            None if finding.genome is None else strips.get(finding.genome),
        )
        for at, (finding, key) in enumerate(zip(profile.findings, finding_keys(profile.findings)))
    ]
    cards.sort(key=lambda card: _importance(card.finding))
    answered = {line.taxid for line in verdict.lines if line.outcome != "unidentified"}
    doubtful = [card.finding for card in cards if card.note.trace or card.finding.blank_flag]
    largest = by_share(profile)
    page = render(
        "sample.html",
        ("format.js", "genome.js", "depth_plot.js", "browser.js") if strips else (),
        sample=sample,
        profile=profile,
        facts=facts,
        libraries={profile.library},
        cards=cards,
        found=[card for card in cards if card.finding.status in FOUND],
        bounded=[card.finding for card in cards if is_bounded(card.finding) and card.finding.taxid not in answered],
        with_assemblies=[c.finding for c in cards if c.finding.status in COUNTED and len(c.finding.assembly_reads) > 1],
        charted=[card for card in cards if card.differences or card.strip],
        by_status={status: [card for card in cards if card.finding.status == status] for status in STATUSES},
        verdict=verdict,
        own=own,
        checks=sorted(verdict.checks, key=lambda check: (-RESULTS.index(check.result), check.name not in LABEL)),
        firm=verdict.valid or verdict.role == "calibrator",
        # A trace, or what a blank could explain, must not read as an ingredient.
        ingredients=[finding for finding in largest if finding not in doubtful],
        composition=parts_of(profile, {row.taxid: at for at, row in enumerate(largest[:FIRST_VIEW_TAXA])}),
        whole=whole_of(profile),
        is_organelles=is_against_organelles(profile),
        testable=testable_share(profile),
        dna_share_of=dna_share_of,
        criteria=verdict.criteria,
        letterhead=letterhead.of(sample),
        measured=measured_in(profile),
        clade=clade_name(facts),
        fates=_fates(profile),
        host_share=host_share(profile),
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


def draw_failure(sample: Sample, verdict: SampleVerdict, facts: RunFacts, letterhead: Letterhead) -> str:
    """For a sample that could not be analysed."""
    values = {"sample": sample, "verdict": verdict, "letterhead": letterhead.of(sample)}
    return render("failure.html", (), facts, verdict.criteria, {sample.library}, **values)


def _fates(profile: Profile) -> dict[str, int]:
    host = profile.host_reads or 0
    unassigned = profile.reads - profile.assigned - host
    return profile.read_fates or {"assigned": profile.assigned, "host": host, "unassigned": unassigned}


def _importance(finding: Finding) -> tuple[int, float, int, int]:
    group = 0 if finding.status in COUNTED else list(STATUSES).index(finding.status)
    return group, -(finding.dna_share or finding.genome_share or 0), -finding.reads, finding.taxid
