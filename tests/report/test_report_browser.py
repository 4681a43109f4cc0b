"""The pages in headless Chromium, opened from disk. Every test also checks for console errors and requests."""

import base64
import json
import shutil
import subprocess
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

import pytest
from chromium import BROWSER, DRIVER, start_chromium
from metashard.io.declared import Declared
from simulate.reports import CATTLE, DUCK, FACTS, HORSE, PIG, finding, large_run, made, overview, sausage

if not (BROWSER and DRIVER):
    pytest.skip("needs chromium and chromedriver on the PATH", allow_module_level=True)
pytest.importorskip("selenium")

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.ui import Select, WebDriverWait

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

    def printed(self):
        if not shutil.which("pdftotext"):
            pytest.skip("needs pdftotext (poppler-utils)")
        pdf = self.path.with_suffix(".pdf")
        pdf.write_bytes(
            base64.b64decode(self.driver.execute_cdp_cmd("Page.printToPDF", {"preferCSSPageSize": True})["data"])
        )
        assert "(A4)" in subprocess.check_output(["pdfinfo", pdf], text=True)
        return subprocess.check_output(["pdftotext", "-layout", pdf, "-"], text=True).split("\f")[:-1]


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
    assert requests - {"data:,"} == {page.path.as_uri()}


@pytest.fixture(scope="module")
def sausage_page():
    return sausage().page([Declared("Sus scrofa", 0.8), Declared("Bos taurus", 0.2)])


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
    facts = replace(FACTS, database_id=MARKUP, versions={MARKUP: MARKUP}, settings={"targets": [MARKUP]})
    declared = [Declared(MARKUP), Declared(str(PIG), name=MARKUP)]
    pages = [
        (result.page(declared, facts), (".headline", "#reads dd", "#declared tbody th", "#strongest td", "#place")),
        (
            overview([result], {"failed": MARKUP}, {name: declared}, facts),
            ("#matrix tbody th", "#failed td", ".legend"),
        ),
    ]
    for text, places in pages:
        page.open(text)
        assert all(MARKUP in page.texts(place)[0] for place in places)
        assert (len(page.texts("script")), len(page.texts("style")), page.texts("img")) == (2, 1, [])
        assert page.driver.execute_script("return window.ran") is None


def test_the_run_table_sorts_and_filters(page):
    first = made("first", [finding(PIG, share=0.9), finding(CATTLE, share=0.1), finding(DUCK, "rejected")])
    second = made("second", [finding(HORSE, share=0.7), finding(CATTLE, share=0.3), finding(HORSE, "relative")])
    page.open(overview([first, second], declared={"first": [Declared("Bos taurus")]}))

    def genera():
        return [name.split()[0] for name in page.texts("#matrix tbody th")]

    assert genera() == ["Sus", "Equus", "Bos", "Relative"]
    assert page.texts("#matrix td") == ["90.0 U", "", "", "70.0", "10.0", "30.0", "", "rel."]
    page["#matrix th:nth-child(3) button"].click()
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
        footer = f"Species report: sausage Database {FACTS.database_id} Page {number} of {len(sheets)}"
        assert " ".join(sheet.split()).endswith(footer)
    assert "Depth browser" not in "".join(sheets)
    page["#zoom-in"].click()
    assert "Strongest bins in sight" in "".join(page.printed())


def test_the_printed_run_table_has_every_sample(page):
    page.open(overview(large_run(20, 3)))
    table = "".join(page.printed()).partition("Taxa by sample")[2]
    assert all(f"stool_{number:03}" in table for number in range(20))
