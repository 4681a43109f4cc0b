"""A sample's page, as text."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from metashard.entries import Lane
from metashard.errors import MetashardError
from metashard.model.result import Marker
from metashard.report import charts, wording
from metashard.report.letterhead import read_letterhead
from metashard.results import console
from metashard.results.reporting import plan_reporting, write_batch
from metashard.settings import complete
from metashard.sheets.declared import Declared
from page_text import data_of, text_of
from simulate.reports import (
    BANTENG,
    BOS,
    CATTLE,
    FACTS,
    FIRST_MICROBE,
    HORSE,
    PIG,
    TAXONOMY,
    WHEAT,
    ZEBU,
    assembly,
    finding,
    judge,
    made,
    overview,
    sausage,
    validation_batch,
    weighed,
)


@pytest.fixture(scope="module")
def page():
    return sausage(extra={"lot": "L-17"}).page(
        [Declared("Sus scrofa", 0.8), Declared("Bos taurus"), Declared("deer", 0)]
    )


def test_the_verdict_comes_first_in_plain_words(page):
    assert re.search('<section id="(.*?)"', page)[1] == "verdict"
    verdict = text_of(page, "verdict")
    assert verdict.startswith(
        "The label could not be confirmed. The sample contains DNA of Sus scrofa (pig or wild boar) and Bos taurus "
        "(cattle). Open Free of. Not tested: deer."
    )
    assert "Traces: horse (Equus caballus) at 0.050 % of genome copies." in verdict
    assert "2.0 % of the DNA (0 % to 4.0 %) is not explained by the references of any species." in verdict
    assert "duck" not in verdict


def test_water_and_pepper_do_not_take_the_answer_away():
    beef = made("x", [finding(BOS, "ambiguous", 1.0, members=[CATTLE, BANTENG])])
    control = made("pc", [finding(HORSE, share=1.0)], control=True)
    declared = {"x": [Declared("beef, water, pepper, no pork")], "pc": [Declared("horse")]}
    verdict = text_of(beef.page_in(judge([beef, control], declared)), "verdict")
    assert verdict.startswith(
        "The sample agrees with its label. The sample contains DNA of Bos (cattle or a relative)."
    )
    for answer in (
        "consistent with beef",
        "Absent, to the limit of 1 %: pork",
        "1 positive control of this batch passed",
    ):
        assert answer in verdict


def test_the_first_view_adds_up_to_the_whole_sample():
    findings = [finding(FIRST_MICROBE + at, share=0.02, dna=0.01) for at in range(50)]
    result = made("x", [*findings, finding(HORSE, "relative", dna=0.2)])
    view = text_of(result.page(), "verdict").partition("The whole sample")[2]
    assert view.count(" 1.0 % 0.98\N{EN DASH}1.1 %") == 6
    assert (
        "44 smaller taxa 44.0 % Unknown 50.0 % 48.0\N{EN DASH}52.0 % Relative of Equus caballus (horse) 20.0 %" in view
    )
    said = console.describe_sample(made("x", result.profile.findings[-3:]).profile, None)
    assert sum(float(line.split()[0]) for line in said[2:]) == 100
    assert "(19.6 to 20.4)" in said[4]


def test_the_page_has_the_findings_the_sheet_and_the_provenance(page):
    findings = text_of(page, "findings")
    assert "Present 78.4 % 76.8\N{EN DASH}80.0 % 80.0 % 78.4\N{EN DASH}81.6 % 320,000 99.7 % 99 %" in findings
    assert "Its reads lie in 2 of 220 bins" in text_of(page, "rejected")
    assert "Gallus gallus (chicken) Not detected 0.0010 % 0.0033 %" in findings
    for fact in ("Unassigned 50,000 (10.0 %)", "Trimmed 1.2 %", "Duplicates 0.40 %", "Insert size 330 bases"):
        assert fact in text_of(page, "reads")
    assert page.index("L-17") < page.index('id="verdict"')
    assert "Database id 0123456789abcdef metashard 1.2.3" in text_of(page, "provenance")
    curated = sausage().page(facts=replace(FACTS, origins={"assembly 0": "NCBI GCF_1.1"}, set_aside=2))
    assert "Nearest reference: assembly 0 (NCBI GCF_1.1)." in text_of(curated, "findings")
    assert "leaves out 2 references" in text_of(curated, "provenance")


def test_mass_and_genome_copies_stand_in_columns_of_their_own():
    results, declared = validation_batch()
    page = results[-2].page_in(judge(results, declared | {"unknown": [Declared("beef, pork, duck")]}))
    table = re.search('<section id="declared".*?</section>', page, re.DOTALL)[0]
    cells = re.findall(r'data-label="Found, share of ([a-z ]+)">(<b>)?', table)
    assert [unit for unit, filled in cells if filled] == ["mass"] * 3 + ["genome copies"]
    assert len(cells) == 8


def test_a_replicates_page_has_the_verdict_of_its_item():
    results = [weighed(name, {CATTLE: 97, HORSE: horse}, replicate_of="kebab") for name, horse in (("a", 3), ("b", 0))]
    page = results[0].page_in(judge(results, {"kebab": [Declared("beef")]}))
    assert "could not be confirmed. This is the verdict of kebab" in text_of(page, "verdict")
    assert "replicates give different results. The share is the mean of 2.4 %, 0 %" in text_of(page, "declared")
    assert "Undeclared" not in page


def test_a_replicates_page_has_its_own_read_count():
    results = [weighed(name, {CATTLE: 1}, replicate_of="kebab", reads=n) for name, n in (("a", 51_234), ("b", 73_456))]
    page = results[1].page_in(judge(results, {"kebab": [Declared("beef")]}))
    assert "73,456" in text_of(page, "verdict")
    assert "51,234" not in page


def test_the_contaminated_scaffold_is_named_and_a_satellite_is_not(page):
    assert re.findall(r"lies in one spot on (\S+)", text_of(page, "evidence")) == ["chr120"]
    result = sausage()
    pig = charts.depth_strip(result.tracks[0], result.contigs[0])
    assert pig.clipped.count("M") == 1
    assert pig.top <= 4  # the even cover, at 1.8, stays in sight


def test_the_bytes_depend_on_the_arguments_alone():
    assert sausage().page() == sausage().page()


def test_doubtful_findings_stay_out_of_the_headline():
    findings = [finding(BOS, "ambiguous", 1.0, blank_reads=90, blank_flag="a blank has 90"), finding(HORSE, "relative")]
    page = made("doubt", findings).page()
    verdict = text_of(page, "verdict")
    assert "No species of the database was found in the sample beyond doubt." in verdict
    assert "Relative of Equus caballus" in text_of(page, "findings")
    assert "Reads in the blanks: 90. A blank has 90." in text_of(page, "findings")


def test_a_target_without_a_finding_of_its_own_is_never_called_found():
    findings = [
        finding(BOS, "ambiguous", 1.0, members=[CATTLE, ZEBU]),
        finding(ZEBU, "ambiguous", reads=0, genome_share_high=1.0, members=[ZEBU]),
        finding(HORSE, "rejected", genome_share_high=0.001),
    ]
    result, declared = made("beef", findings), [Declared("Bos taurus")]
    verdict = text_of(result.page(declared, targets=["Bos indicus", "Equus caballus"]), "verdict")
    assert "Not confirmed: cattle (Bos taurus)." in verdict
    assert "Not excluded: zebu (Bos indicus). Absent, to the limit of 1 %: horse (Equus caballus)." in verdict
    assert "but not declared" not in verdict
    assert "(horse) Rejected \N{EN DASH} 0.10 %" in text_of(result.page(), "findings")
    assert "but not declared" not in text_of(overview([result], declared={"beef": declared}), "declared")


def test_hits_claims_no_presence_and_has_no_browser():
    page = made("quick", [finding(PIG, share=1.0)], method="hits").page()
    assert "Presence was not tested" in text_of(page, "verdict")
    assert "contains DNA" not in page
    assert 'id="browser"' not in page


def test_a_sample_without_reads_contradicts_no_declaration():
    result = made("empty")
    result.profile.reads = result.profile.assigned = 0
    result.profile.quality, result.profile.insert_sizes = {}, []
    declared = [Declared("Bos taurus")]
    assert "no reads" in text_of(result.page(declared), "verdict")
    assert "not found" not in text_of(result.page(declared), "verdict")
    assert "Not valid: empty" in text_of(overview([result], declared={"empty": declared}), "verdict")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (wording.percent(0), "0 %"),
        (wording.interval(0, 4.5e-10), "0\N{EN DASH}0.0001 %"),
        (wording.roughly(4.5e-10), "< 0.0001 %"),
        (wording.figure(7.85e-15), "0"),
        (wording.percent(2.04e-7), "< 0.0001 %"),
        (wording.percent(0.9998), "> 99.9 %"),
        (wording.upper_bound(0.00011001), "0.012 %"),
        (wording.interval(0.34999, 0.35001), "34.9\N{EN DASH}35.1 %"),
        (wording.interval(0.07, 0.29), "7.0\N{EN DASH}29.0 %"),
    ],
)
def test_rounding_never_claims_more_than_was_computed(text, expected):
    assert text.replace("\N{NO-BREAK SPACE}", " ") == expected


def test_a_result_that_is_not_valid_says_so_first_and_has_no_green_and_no_firm_share():
    page = weighed("thin", {CATTLE: 2, HORSE: 1}, reads=58).page([Declared("9913"), Declared("9823", 0)])
    assert text_of(page, "verdict").startswith("This result is not valid.")
    assert not re.search('class="[^"]*good', page)
    assert "Sus scrofa (pig or wild boar) Inconclusive" in text_of(page, "declared")
    for section in ("verdict", "declared", "findings"):
        assert "about 70 %" in text_of(page, section)
        assert not re.search(r"7\d\.\d", text_of(page, section))


def test_a_sample_that_failed_has_a_page_that_says_why(tmp_path):
    samples = [made("x").sample]
    reporting = plan_reporting(complete({"report_text": "Accredited."}), samples, TAXONOMY)
    write_batch(tmp_path, samples, {}, {"x": "/lab/suspects/a.fq: cut short"}, FACTS, reporting)
    page = (tmp_path / "samples/x/report.html").read_text()
    assert text_of(page, "verdict").endswith("The cause: a.fq: cut short")
    assert text_of(page, "statements").endswith("Accredited.")


def test_the_page_names_every_target_with_its_bound():
    targets = [str(FIRST_MICROBE + at) for at in range(20)]
    result = made("beef", [finding(CATTLE, share=1.0)])
    result.profile.limits = {int(taxid): [1e-4, 2e-4] for taxid in targets}
    assert text_of(result.page(targets=targets), "declared").count("at most 0.010 % at most 0.0010 %") == 20


def test_an_amplicon_page_speaks_of_reads_and_lists_the_variants():
    result = made("pcr", [finding(PIG, share=1.0)], library="amplicon")
    variant = {"variant": "v1", "reads": 1, "read_share": 0.5, "fate": "assigned", "identity": 1.0, "note": ""}
    result.profile.variants = [variant | {"best_taxa": "Sus scrofa", "reference": "NC_000845", "sequence": "ACGT"}]
    page = result.page([Declared("9823")], replace(FACTS, settings={"kmer_length": 21}))
    assert "100.0 % of reads" in text_of(page, "verdict")
    assert "v1 Assigned Sus scrofa NC_000845 100.0 % 1 50.0 % ACGT" in text_of(page, "variants")
    assert not re.findall("genome copies|assembl|Breadth|Depth|Duplicates|nsert size|kmer", page.partition("<body>")[2])
    assert "meat-16s Worked 450,000" in text_of(page, "markers")
    assert "genome copies" not in overview([result])


def test_a_microbiome_page_has_the_host_and_the_reads_by_assembly():
    result = sausage()
    result.profile.host_reads = 25_000
    vars(result.profile.findings[0]).update(assembly_reads={"O157:H7": 10, "K-12": 90}, nearest_assembly="K-12")
    page = result.page()
    assert "Host 25,000 (5.0 %) Unassigned 25,000 (5.0 %)" in text_of(page, "reads")
    assert "K-12 Nearest 90 90.0 % O157:H7 10 10.0 %" in text_of(page, "assemblies")
    assert "nearest assembly: K-12" in text_of(page, "evidence")
    assert "assembly 0" not in page


def test_one_read_is_singular_on_every_page():
    result = made("water", blank=True)
    row = result.add(PIG, "present", 1.0, assembly(1e5, 2), 0.01)
    row.reads, row.fragments, row.reason = 1, 3, ""
    sample = made("one", [finding(PIG, share=1.0, reads=1)])
    batch = judge([result, sample], {"one": [Declared("9823")]})
    pages = result.page_in(batch) + sample.page_in(batch) + overview([result])
    assert "1 distinct fragment " in pages
    assert not re.findall(r"\b1 (?:reads|such reads|distinct fragments)|\w\(s\)", pages)


def letterhead(tmp_path, samples=(), **settings):
    return read_letterhead(complete({"samples": str(tmp_path / "sheet.tsv"), **settings}), list(samples))


def test_the_sheet_overrides_the_letterhead_and_the_lab_chooses_the_columns(tmp_path, capsys):
    (tmp_path / "own.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    cells = {"Report number": "R-7", "signatures": "A; B", "lab_logo": "own.png", "Lot": "L-17", "suspicion": "fraud"}
    result = sausage(extra=cells)
    settings = {
        "lab_name": "State lab",
        "report_number": "R-1",
        "report_date": "1 May",
        "report_columns": ["lot", "lott"],
    }
    page = result.page(letterhead=letterhead(tmp_path, [result.sample], **settings))
    assert all(text in page for text in ("State lab", "<dd>R-7<", "1 May", "L-17", "data:image/png;base64,iVBOR"))
    assert text_of(page, "signatures") == "A Date and signature B Date and signature"
    assert not any(text in page for text in ("R-1", "fraud", "suspicion", "own.png"))
    assert "no further column 'lott'; did you mean 'Lot'?" in capsys.readouterr().err
    assert "L-17" not in result.page(letterhead=letterhead(tmp_path, report_columns=[]))


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"%PDF-1.7", "not a PNG, JPEG or SVG"), (b"0" * 10**6 + b"0", "1 MB")],
    ids=["pdf", "large"],
)
def test_a_logo_that_no_page_could_show_is_refused(tmp_path, content, message):
    (tmp_path / "logo.png").write_bytes(content)
    with pytest.raises(MetashardError, match=f"logo.png: .*{message}"):
        letterhead(tmp_path, lab_logo=str(tmp_path / "logo.png"))


@pytest.mark.parametrize("has_whole_genomes", [True, False])
def test_an_organelle_gives_no_bound_on_all_dna(has_whole_genomes):
    result = made("x", [finding(CATTLE, share=1.0)])
    result.profile.has_whole_genomes = has_whole_genomes
    batch = judge([result], {"x": [Declared("beef, no horse")]})
    assert ("Share of the DNA" in text_of(result.page_in(batch), "declared")) == has_whole_genomes
    said = " ".join(console.describe_sample(batch.profiles["x"], batch.samples["x"]))
    assert ("share of the DNA" in said, "absent: horse (Equus caballus)" in said) == (has_whole_genomes, True)
    assert ("genome copies" in said + result.page_in(batch) + overview([result])) == has_whole_genomes
    assert max(line.count("%") for line in console.describe_sample(batch.profiles["x"], batch.samples["x"])) == 1


def test_only_the_columns_of_a_test_report_reach_the_client_by_default(tmp_path):
    cells = {"Customer": "Shop A", "Lot-Number": "L-17", "note": "suspect fraud", "Price": "4711", "Auftraggeber": "B"}
    result = made("x", [finding(PIG, share=1.0)], extra=cells)
    assert letterhead(tmp_path).shown_columns(result.sample).keys() == {"Customer", "Lot-Number", "Auftraggeber"}
    assert "fraud" not in result.page(letterhead=letterhead(tmp_path))
    assert "suspect fraud" in result.page(letterhead=letterhead(tmp_path, [result.sample], report_columns=["note"]))


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("/lab/odd: cases/a.fq, record 7: cut short", "a.fq, record 7: cut short"),
        (
            "/my lab/b.fq: record 1 (r/1) does not pair up in /my lab/c.fq; retry",
            "b.fq: record 1 (r/1) does not pair up in c.fq; retry",
        ),
        ("from https://example.org/x/y, 3 / 4 and/or 5", "from https://example.org/x/y, 3 / 4 and/or 5"),
    ],
)
def test_a_message_for_the_client_names_files_without_their_folders(message, expected):
    assert wording.without_folders(message, [Lane(Path("/lab/odd: cases/a.fq"))]) == expected


def test_with_two_markers_each_share_names_its_marker():
    findings = [
        finding(PIG, share=1.0, dna=0.99, markers=["meat"]),
        finding(WHEAT, share=1.0, dna=0.01, markers=["trnL"]),
    ]
    result = made("pcr", findings, library="amplicon")
    result.profile.markers = [Marker("meat", [], 5000, True), Marker("trnL", [], 40, False)]
    table = text_of(result.page(), "findings")
    assert re.search("100.0 % of meat reads.*100.0 % of trnL reads.*Marker: trnL, which gave only 40 reads", table)
    assert [row["cells"][0][-1] for row in data_of(overview([result]))["rows"]] == ["trnL reads", "meat reads"]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (finding(BOS, "ambiguous", 1.0, members=[CATTLE, ZEBU]), "Bos (cattle or zebu)"),
        (finding(CATTLE, "ambiguous", 1.0, members=[CATTLE, BANTENG]), "Bos taurus (cattle)"),
        (finding(HORSE, "ambiguous", 1.0, members=[HORSE], could_be_relative=True), "(horse, or a close relative)"),
    ],
)
def test_an_ambiguous_finding_has_its_everyday_name_wherever_it_stands(row, expected):
    result = made("x", [row])
    assert expected in text_of(result.page(), "findings")
    assert expected in text_of(overview([result]), "composition")
