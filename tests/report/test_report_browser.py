"""The pages in headless Chromium, opened from disk. Every test also checks for console errors and requests."""

import base64
import json
import re
import shutil
import subprocess
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

import pytest
from chromium import BROWSER, DRIVER, start_chromium
from metashard.report.comparison import Change, Reading, Step, draw_comparison
from metashard.report.letterhead import Letterhead
from metashard.report.validation import draw_validation
from metashard.sheets.declared import Declared
from simulate.reports import (
    CATTLE,
    DONKEY,
    DUCK,
    EQUUS,
    FACTS,
    FIRST_MICROBE,
    HORSE,
    PIG,
    PLAIN,
    assembly,
    finding,
    judge,
    large_run,
    made,
    overview,
    recipe,
    sausage,
    validation_batch,
    weighed,
)

if not (BROWSER and DRIVER):
    pytest.skip("needs chromium and chromedriver on the PATH", allow_module_level=True)
pytest.importorskip("selenium")

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.ui import Select, WebDriverWait

pytestmark = pytest.mark.slow

NONE = "\N{EN DASH}"
MARKUP = """</script></style></title><script>window.ran=1</script><img src=x onerror="window.ran=1"><!--'"&amp;"""


class Page:
    def __init__(self, driver, path):
        self.driver, self.path = driver, path

    def open(self, text, fragment=""):
        self.path.write_text(text, encoding="utf-8")
        self.visit(self.path.as_uri() + fragment)

    def visit(self, address):
        self.driver.get("about:blank")
        self.driver.get(address)

    def __getitem__(self, selector):
        element = self.driver.find_element("css selector", selector)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)"
        return self.driver.execute_script(script, selector)

    @property
    def view(self):
        view = self.driver.execute_script("return depthBrowser.view")
        return view["from"], view["to"]

    @property
    def picture(self):
        return self.driver.execute_script("return document.getElementById('depth').toDataURL()")

    def drag(self, selector, start, distance):
        actions = ActionChains(self.driver, duration=0).move_to_element_with_offset(self[selector], start, 0)
        actions.click_and_hold().move_by_offset(distance, 0).release().perform()

    def printed(self, mode="-layout"):
        if not shutil.which("pdftotext"):
            pytest.skip("needs pdftotext (poppler-utils)")
        pdf = self.path.with_suffix(".pdf")
        pdf.write_bytes(
            base64.b64decode(self.driver.execute_cdp_cmd("Page.printToPDF", {"preferCSSPageSize": True})["data"])
        )
        assert "(A4)" in subprocess.check_output(["pdfinfo", pdf], text=True)
        return subprocess.check_output(["pdftotext", mode, pdf, "-"], text=True).split("\f")[:-1]


@pytest.fixture(scope="module")
def driver():
    with start_chromium() as driver:
        driver.get("about:blank")
        driver.get_log("performance")
        yield driver


@pytest.fixture
def page(driver, tmp_path):
    page = Page(driver, tmp_path / "report.html")
    yield page
    messages = driver.get_log("browser")
    events = [json.loads(entry["message"])["message"] for entry in driver.get_log("performance")]
    requests = {event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"}
    assert messages == []
    assert {address for address in requests if not address.startswith("data:")} == {page.path.as_uri()}


@pytest.fixture(scope="module")
def sausage_page():
    return sausage().page([Declared("Sus scrofa", 0.8)])


def test_zoom_reaches_the_finest_bins_and_comes_back(page, sausage_page):
    page.open(sausage_page)
    whole = page.view
    page["#zoom-in"].click()
    assert page.view[1] - page.view[0] == pytest.approx(whole[1] / 3, abs=1)
    ActionChains(page.driver, duration=0).double_click(page["#depth"]).perform()
    assert page.view[1] - page.view[0] == pytest.approx(whole[1] / 9, abs=1)
    ActionChains(page.driver).scroll_from_origin(ScrollOrigin.from_element(page["#depth"]), 0, -150).perform()
    WebDriverWait(page.driver, 10, 0.05).until(lambda _: page.view[1] - page.view[0] < whole[1] / 10)
    page["#depth"].send_keys("+" * 12)
    assert page.texts("#place")[0].endswith("in bins of 512\xa0bases")
    assert not page["#zoom-in"].is_enabled()
    page["#zoom-all"].click()
    assert page.view == whole


def test_a_drag_moves_the_view_and_stops_at_the_start(page, sausage_page):
    page.open(sausage_page, f"#depth={PIG}&from=200000&to=1200000")
    picture, span = page.picture, page.driver.execute_script("return depthBrowser.plot.span")
    page.drag("#depth", 0, -100)
    assert page.view[0] == pytest.approx(200_000 + 1e6 * 100 / span, abs=2)
    assert page.picture != picture
    page.drag("#depth", -300, 600)
    assert page.view == (0, 1_000_000)
    page.drag("#overview", 0, 80)
    assert page.view[1] - page.view[0] == pytest.approx(50e6 * 80 / span, rel=0.01)


def test_the_address_opens_the_same_place(page, sausage_page):
    page.open(sausage_page)
    Select(page["#finding"]).select_by_value(str(CATTLE))
    page["#go-to"].send_keys("chr2:100,001-200,000", Keys.ENTER)
    page["#full-scale"].click()
    WebDriverWait(page.driver, 10, 0.05).until(lambda driver: "scale=full" in driver.current_url)
    assert dict(parse_qsl(urlsplit(page.driver.current_url).fragment))["depth"] == str(CATTLE)
    before = page.view, page.texts("#place"), page.texts("#strongest td"), page.picture
    assert "chr2:100,001\N{EN DASH}200,000" in before[1][0]
    page.visit(page.driver.current_url)
    assert (page.view, page.texts("#place"), page.texts("#strongest td"), page.picture) == before


@pytest.mark.parametrize("fragment", ["#depth=1", "#depth=9823&from=x&to=9", "#depth=9823&from=-1e99&to=1e999"])
def test_a_damaged_address_opens_the_whole_genome(page, sausage_page, fragment):
    page.open(sausage_page, fragment)
    assert "whole genome" in page.texts("#place")[0]


def test_the_table_lists_the_25_strongest_bins_in_sight(page, sausage_page):
    page.open(sausage_page, f"#depth={PIG}&from=51200&to=153600")
    in_sight = sausage().tracks[0].depth[100:300]
    depths = [float(text[:-1]) for text in page.texts("#strongest td:last-child")]
    starts = [int(text.replace(",", "")) - 1 for text in page.texts("#strongest td:nth-child(2)")]
    assert depths == pytest.approx(sorted(in_sight, reverse=True)[:25], rel=0.01)
    assert depths == pytest.approx([in_sight[start // 512 - 100] for start in starts], rel=0.01)


def test_a_click_leads_to_the_contaminated_scaffold(page, sausage_page):
    page.open(sausage_page)
    page[f"#evidence-{DUCK} a.chart"].click()
    WebDriverWait(page.driver, 10, 0.05).until(lambda _: "Anas" in page.texts("#place")[0])
    assert set(page.texts("#strongest td:first-child")[:10]) == {"chr120"}


def test_back_returns_to_the_previous_view(page, sausage_page):
    page.open(sausage_page)
    views = [page.view]
    for step in (
        lambda: page["#zoom-in"].click(),
        lambda: page["#zoom-in"].click(),
        lambda: page.drag("#depth", 0, -100),
        lambda: page["#strongest a"].click(),
    ):
        step()
        WebDriverWait(page.driver, 10, 0.05).until(lambda _: page.view != views[-1])
        views.append(page.view)
    for view in views[-2::-1]:
        page.driver.back()
        WebDriverWait(page.driver, 10, 0.05).until(lambda _, view=view: page.view == view)


def test_an_unknown_contig_is_answered(page, sausage_page):
    page.open(sausage_page)
    page["#go-to"].send_keys("chrUn:5", Keys.ENTER)
    assert page.texts("#pointed") == ["This page has no such place."]


def test_users_text_stays_text(page):
    name = MARKUP.replace("/", "")
    result = made(name, extra={MARKUP: MARKUP})
    contigs = sausage().contigs[0]
    row = result.add(PIG, "present", 1.0, replace(contigs, names=[MARKUP] * len(contigs.names)), 1)
    row.name = row.reason = row.assembly = row.blank_flag = MARKUP
    result.profile.warnings = [MARKUP]
    facts = replace(
        FACTS, origins={MARKUP: MARKUP}, database_id=MARKUP, versions={MARKUP: MARKUP}, settings={"targets": [MARKUP]}
    )
    declared = [Declared(str(PIG), name=MARKUP), Declared(MARKUP)]
    letterhead = Letterhead(MARKUP, "", MARKUP, MARKUP, [MARKUP], [MARKUP], report_text=MARKUP)
    result.profile.variants = [
        dict.fromkeys(("variant", "fate", "note", "best_taxa", "reference", "sequence"), MARKUP)
        | dict.fromkeys(("reads", "read_share", "identity"), 1)
    ]
    row.assembly_reads, row.nearest_assembly = {MARKUP: 2, "other": 1}, MARKUP
    calibrator = weighed(MARKUP, {CATTLE: 1, PIG: 1}, library="amplicon")
    batch = judge([calibrator], {MARKUP: [*recipe({CATTLE: 1, PIG: 1}), Declared(MARKUP, 0, True)]})
    of_sample = "#findings th[scope]", "#item dd", "#declared tbody th", "#strongest td", "#place", "#variants code"
    pages = [
        (result.page(declared, facts, letterhead), (*of_sample, "#assemblies td")),
        (
            overview([result], {"failed": MARKUP}, {name: declared}, facts, letterhead),
            ("#matrix tbody th", "#causes td", ".legend"),
        ),
        (draw_validation(batch, facts, letterhead), ("#calibrators tbody th",)),
    ]
    for text, places in pages:
        page.open(text)
        assert all(
            MARKUP in page.texts(place)[0]
            for place in (*places, "#letterhead p", "#letterhead dd", "#own-text", "#signatures p")
        )
        assert len(page.texts("script")) == 1 + ('id="data"' in text)
        assert (len(page.texts("style")), page.texts("img")) == (1, [])
        assert page.driver.execute_script("return window.ran") is None


def test_the_run_table_sorts_and_filters(page):
    first = made("first", [finding(PIG, share=0.9), finding(CATTLE, share=0.1), finding(DUCK, "rejected")])
    second = made("second", [finding(HORSE, share=0.7), finding(CATTLE, share=0.3), finding(HORSE, "relative")])
    page.open(overview([first, second], declared={"first": [Declared("Bos taurus")]}))

    def genera():
        return [name.split()[0] for name in page.texts("#matrix tbody th")]

    assert genera() == ["Sus", "Equus", "Bos", "Relative"]
    assert page.texts("#matrix td") == ["90.0 U", NONE, NONE, "70.0", "10.0", "30.0", NONE, "rel."]
    page["#matrix thead th:nth-child(3) button"].click()
    assert genera()[:2] == ["Equus", "Bos"]
    page["#with-rejected"].click()
    page["#matrix th:first-child button"].click()
    assert genera()[:2] == ["Anas", "Bos"]
    page["#taxon-filter"].send_keys("cattle")
    page["#sample-filter"].send_keys("SEC")
    Select(page["#measure"]).select_by_value("reads")
    assert page.texts("#matrix td") == ["120,000"]


def test_a_run_of_100_samples_is_shown_in_pages(page):
    page.open(overview(large_run(100, 30)))
    first_page = page.texts("#matrix tbody th")
    page["[aria-label='Next taxa']"].click()
    assert len(page.texts("#matrix tbody th")) == len(first_page) > 0
    assert not set(first_page) & set(page.texts("#matrix tbody th"))
    names = page.texts("#matrix thead th")[1:]
    while (button := page["[aria-label='Next samples']"]).is_enabled():
        button.click()
        names += page.texts("#matrix thead th")[1:]
    assert names == [f"stool_{number:03}" for number in range(100)]


def test_a_sample_prints_on_numbered_a4_pages(page, sausage_page):
    page.open(sausage_page)
    sheets = page.printed()
    assert len(sheets) <= 3
    assert "Found, but not declared" in sheets[0]
    for number, sheet in enumerate(sheets, 1):
        footer = f"Test report: sausage Database {FACTS.database_id} Page {number} of {len(sheets)}"
        assert " ".join(sheet.split()).endswith(footer)
    assert not re.findall("Depth browser|See why|Click|Open in", "".join(sheets))
    assert all(text in sheets[-1] for text in ("relate only to the items tested", "End of report"))
    page["#zoom-in"].click()
    assert "Strongest bins in sight" in "".join(page.printed())


def test_the_printed_run_table_has_every_sample(page):
    page.open(overview(large_run(20, 3)))
    table = "".join(page.printed()).partition("Taxa by sample")[2]
    assert all(f"stool_{number:03}" in table for number in range(20))


def test_the_printed_run_table_has_every_taxon_under_its_sample_names(page):
    microbes = [finding(FIRST_MICROBE + at, share=0.004) for at in range(230)]
    page.open(overview([made("first", [*microbes, finding(HORSE, share=1e-5)]), made("second", microbes)]))
    sheets = [
        sheet.rpartition("Taxa by sample")[2] for sheet in page.printed() if re.search(r"exemplum\d+ +0.40", sheet)
    ]
    assert len(sheets) > 3
    assert all(re.search("Taxon +first +second", sheet) for sheet in sheets)
    assert len(set(re.findall(r"exemplum(\d+) +0.40", "".join(sheets)))) == 230
    assert "horse" in sheets[-1]


def test_long_read_counts_keep_apart_on_screen_and_on_paper(page):
    findings = [finding(PIG, share=0.5, reads=1_234_567), finding(HORSE, share=0.5, reads=123_456_789)]
    names = [f"s{at}" for at in range(18)]
    page.open(overview([made(name, findings) for name in names], declared={name: [Declared("9823")] for name in names}))
    Select(page["#measure"]).select_by_value("reads")
    script = "return [...document.querySelectorAll('#matrix td')].filter(td => td.scrollWidth > td.clientWidth).length"
    assert page.driver.execute_script(script) == 0
    words = "".join(page.printed("-raw")).split()
    assert (words.count("1,234,567"), words.count("123,456,789"), words.count("U")) == (18, 18, 19)


@pytest.mark.parametrize("name", ["Salami from the market, " * 7 + "lot 17", "W" * 199 + "7"], ids=["words", "wide"])
def test_the_foot_of_each_sheet_holds_the_longest_name(page, name):
    page.open(sausage(name).page())
    for sheet in page.printed("-raw")[1:]:
        assert "".join(f"Test report: {name}".split()) in "".join(sheet.split())
        assert FACTS.database_id in sheet


def test_the_filter_finds_a_member_of_an_ambiguous_finding(page):
    ambiguous = finding(EQUUS, "ambiguous", 1.0, members=[HORSE, DONKEY])
    page.open(overview([made("first", [ambiguous]), made("second", [finding(PIG, share=1.0)])]))
    for text in ("horse", "asinus", str(HORSE)):
        page["#taxon-filter"].clear()
        page["#taxon-filter"].send_keys(text)
        assert page.texts("#matrix tbody th") == ["Equus (donkey or horse)"]


def test_a_word_lists_the_samples_that_have_its_taxon_and_back_keeps_the_place(page):
    results = large_run(100, 3)
    for at in (7, 93):
        results[at].profile.findings.append(finding(HORSE, share=at / 1000))
    results[7].profile.detection_limit = 0.5
    results[50].profile.detection_limit = 0.5
    page.open(overview(results, declared={"stool_007": [Declared("beef")]}))
    for word in ("Pferdefleisch", "viande de cheval", "Horses"):
        page["#taxon-filter"].clear()
        page["#taxon-filter"].send_keys(word)
        assert page.texts("#holders li") == [
            "Equus caballus (horse) is in 2 of 100 samples: stool_093 (9.3\xa0% of genome copies), "
            "stool_007 not valid (~0.7\xa0% of genome copies; undeclared). No answer for 1: stool_050 (too few reads)."
        ]
    assert page["#holders a"].get_attribute("href").endswith("/samples/stool_093/report.html")
    Select(page["#measure"]).select_by_value("reads")
    page["[aria-label='Next samples']"].click()

    def place():
        return page.texts("#holders li, #matrix th"), page.driver.execute_script("return scrollY")

    before = place()
    page.driver.execute_script("window.onunload = () => {}")  # the page is then loaded anew, as a file from disk is
    page.driver.get("about:blank")
    page.driver.back()
    WebDriverWait(page.driver, 10, 0.05).until(lambda _: place() == before)


def test_the_search_takes_an_abbreviation_and_a_higher_taxon(page):
    page.open(overview([made("x", [finding(PIG, share=0.5), finding(HORSE, share=0.3), finding(DUCK, share=0.2)])]))
    for text, genera in (("E. caballus", ["Equus"]), ("s.scrofa", ["Sus"]), ("Mammalia", ["Sus", "Equus"])):
        page["#taxon-filter"].clear()
        page["#taxon-filter"].send_keys(text)
        assert [name.split()[0] for name in page.texts("#matrix tbody th")] == genera


def test_the_list_of_holders_names_the_samples_without_an_answer(page):
    blind, thin = weighed("blind", {CATTLE: 1}), weighed("thin", {CATTLE: 1}, reads=58)
    blind.profile.untested = [HORSE]
    either = made("either", [finding(EQUUS, "ambiguous", 1.0, members=[HORSE, DONKEY])])
    results = [weighed("steak", {HORSE: 1}), weighed("beef", {CATTLE: 1}), blind, thin, either]
    page.open(overview(results, {"lost": "cut short"}, {"thin": [Declared("beef")]}))
    page["#taxon-filter"].send_keys("horse")
    assert max(page.texts("#holders li")) == (
        "Equus caballus (horse) is in 1 of 6 samples: steak (100.0\xa0% of genome copies). No answer for 4: "
        "blind (not tested), thin (not valid), either (not excluded), lost (not analysed)."
    )
    cells = page.texts("#matrix td")
    assert ["100.0", NONE, "n.t.", "n.v.", "n.e."] in (cells[:5], cells[5:])


def test_the_depth_browser_cuts_no_name_off_on_a_phone_or_on_paper(page):
    result, prefix = made("x"), "NW_020192292.1_unplaced_genomic_scaffold_"
    result.add(PIG, "present", 1.0, assembly(1e6, 5, prefix), 3)
    page.open(result.page(), f"#depth={PIG}&from=1000&to=9000")
    script = """return [...document.querySelectorAll("#place, #strongest td")]
        .filter(each => each.scrollWidth > each.clientWidth).length"""
    metrics = {"width": 360, "height": 700, "deviceScaleFactor": 2, "mobile": True}
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    try:
        assert page.driver.execute_script(script) == 0
    finally:
        page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert "".join("".join(page.printed("-raw")).split()).count(f"{prefix}1") > 25


def test_a_comparison_shows_users_text_as_text_and_prints(page):
    summary = {"sample": MARKUP, "role": "blank", "status": "ok", "valid": "no"}
    found = [{"name": MARKUP, "status": "present", "reads": 12, "genome_share": 1.0}]
    run = {
        "folder": MARKUP,
        "finished": datetime(2026, 5, 5, tzinfo=UTC),
        "version": "1",
        "database_id": "a",
        "samples": 1,
    }
    step = Step(MARKUP, MARKUP, [MARKUP], [MARKUP], [MARKUP], [Change(MARKUP, "verdict", None, "", "agrees", "open")])
    page.open(draw_comparison([run], [step], [Reading(MARKUP, run["finished"].date(), summary, found, [])]))
    for place in ("#verdict li", "#runs tbody th", ".differences li", "#changes tbody th", "figcaption", "g title"):
        assert MARKUP in page.texts(place)[0]
    assert page.driver.execute_script("return window.ran") is None
    assert "1 verdict changed." in page.printed()[0]


def test_nothing_runs_off_a_phone_and_a_swipe_turns_the_table(page):
    results, declared = validation_batch()
    result = sausage("Salami_from_the_market_of_the_old_town_2026")
    declared[result.sample.name] = [Declared("9823", 0.8), Declared("13216", name="black pepper"), Declared("8839", 0)]
    batch = judge([*results, result], declared, targets=["9031"])
    script = """return [...document.querySelectorAll("main :is(td, th, p, li, dd, h1, svg, input, select)")]
        .filter(each => each.getBoundingClientRect().right > 360)
        .map(each => each.outerHTML)"""
    metrics = {"width": 360, "height": 700, "deviceScaleFactor": 2, "mobile": True}
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    try:
        pages = [overview([*results, result], declared=declared), draw_validation(batch, FACTS, PLAIN)]
        for text in (*pages, result.page_in(batch), result.page(declared[result.sample.name])):
            page.open(text)
            assert page.driver.execute_script(script) == []
            assert page.driver.execute_script("return document.documentElement.scrollWidth") == 360
        assert "78.4\N{EN DASH}81.6" in page["#findings tbody"].text
        assert "spread over the genome" in page["#findings .reason"].text
        page.open(pages[0])
        names, box = page.texts("#matrix thead th"), page["#matrix"].rect
        y = box["y"] + box["height"] / 2 - page.driver.execute_script("return scrollY")
        for kind, x in (("touchStart", 300), ("touchMove", 250), ("touchMove", 150), ("touchEnd", None)):
            points = [{"x": x, "y": y}] if x else []
            page.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        WebDriverWait(page.driver, 10, 0.05).until(
            lambda _: set(page.texts("#matrix thead th")) & set(names) == {"Taxon"}
        )
    finally:
        page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_the_validation_prints_with_the_letterhead_and_a_logo_runs_nothing(page):
    svg = b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>top.ran=1</script></svg>'
    logos = {"": f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"}
    letterhead = Letterhead("State lab", "", "R-7", "1 May", ["Head of laboratory"], None, logos)
    page.open(draw_validation(judge(*validation_batch()), FACTS, letterhead))
    assert page.driver.execute_script("return [document.images[0].naturalWidth, window.ran]") == [9, None]
    assert (len(page.texts(".plot circle")), len(page.texts(".plot .missed"))) == (42, 3)
    sheets = page.printed()
    assert all(text in sheets[0] for text in ("State lab", "15 of 15 calibrators passed", "3 of 15"))
    assert all("Report R-7" in sheet for sheet in sheets)
    assert "Head of laboratory" in sheets[-1]
