"""Size, writing time and redraw time of the reports, on made-up results.

    python benchmarks/report.py [--keep FOLDER]

Redraws need selenium, chromium, chromedriver and idle cores. The exit status is 1 if a target is missed.
"""

import argparse
import multiprocessing
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from chromium import BROWSER, DRIVER, start_chromium
from metashard.exports.bedgraph import write_bedgraphs
from metashard.files import write_text
from metashard.index.database import Contigs
from metashard.report.sample import draw_sample
from simulate import reports as made_reports

MAX_MEGABYTES = 10
MAX_SECONDS = 3
MAX_REDRAW_MS = 100

SAMPLES: dict[str, Callable[[], made_reports.Made]] = {
    "sausage": made_reports.sausage,
    "ten 3 Gbp genomes, 2,000 contigs each": partial(made_reports.large_genomes, 2_000),
    "ten 3 Gbp genomes, a million contigs each": partial(made_reports.large_genomes, 1_000_000),
    "500 microbes": made_reports.microbes,
}
RUN = "run of 100 samples with 500 of 2,000 taxa each"

# Each step is timed from its start until its frame has been painted. It starts with a frame, so none waits for one.
TIME_STEP = """
const [number, done] = arguments;
requestAnimationFrame(() => {
  const start = performance.now();
  steps[number]();
  setTimeout(() => done(performance.now() - start));
});
"""
BROWSER_STEPS = """
const browser = depthBrowser;
byId("browser").scrollIntoView();
const move = () => browser.show({from: browser.view.from + 5000, to: browser.view.to + 5000});
window.steps = [...browser.findings.keys()].slice(0, 4).reverse().flatMap((key) => [
  () => browser.show({key, from: 0, to: Infinity}),
  ...Array(10).fill([() => browser.zoom(0.4, 0.95), move]).flat(),
]);
"""
MATRIX_STEPS = """
byId("taxa").scrollIntoView();
const type = (text) => () => { byId("taxon-filter").value = text; taxonMatrix.select(); };
const sort = (column) => () => document.querySelectorAll("#matrix thead button")[column].click();
const turns = [taxonMatrix.rowPages, taxonMatrix.columnPages].map((pages) => () => pages.next.click());
window.steps = [0, 1, 2, 3].flatMap((at) => [sort(at), ...turns, type("um" + (at + 1)), type("")]);
"""


def write_sample(case: str, folder: Path) -> tuple[float, float]:
    result = SAMPLES[case]()
    contigs = result.contigs[0]  # a case's genomes share them
    names = "\n".join(contigs.names).encode()

    def contigs_of(_: int) -> Contigs:
        """A database splits the names at each request."""
        return replace(contigs, names=names.decode().split("\n"))

    start = time.process_time()
    verdict = made_reports.judge([result]).samples[result.sample.name]
    facts, letterhead = made_reports.FACTS, made_reports.PLAIN
    page = draw_sample(result.sample, result.profile, verdict, result.tracks, contigs_of, facts, letterhead)
    write_text(folder / "report.html", page)
    middle = time.process_time()
    with tempfile.TemporaryDirectory() as depth:
        write_bedgraphs(Path(depth), result.profile, result.tracks, contigs_of)
        return middle - start, time.process_time() - middle


def write_run(_: str, folder: Path) -> tuple[float, None]:
    results = made_reports.large_run()
    start = time.process_time()
    write_text(folder / "report.html", made_reports.overview(results))
    return time.process_time() - start, None


def redraws(page: Path, steps: str) -> tuple[float, list[float], list[float]]:
    """Milliseconds to open the page; and for each step, by the clock and of the CPU time of the page's thread."""
    with start_chromium() as driver:
        driver.get(page.resolve().as_uri())
        opening = driver.execute_script("return performance.getEntriesByType('navigation')[0].domComplete")
        count = driver.execute_script(steps + "return steps.length")
        time.sleep(1)  # the browser is still starting
        driver.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})

        def busy_ms() -> float:
            metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
            return next(1000 * metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        times, busy = [], []
        for number in range(count):
            before = busy_ms()
            times.append(driver.execute_async_script(TIME_STEP, number))
            busy.append(busy_ms() - before)
        return opening, times, busy


def measure(root: Path) -> bool:
    print("| page | MB | page, CPU s | bedGraph, CPU s | opens, s | redraw, median ms | slowest ms | most CPU ms |")
    print("| --- |" + " ---: |" * 7)
    met = True
    for number, case in enumerate([*SAMPLES, RUN]):
        folder = root / str(number)
        # A new process, so that importing jinja2 and compiling the templates count as they do in a job.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, bedgraph_seconds = pool.submit(write_run if case == RUN else write_sample, case, folder).result()
        megabytes = (folder / "report.html").stat().st_size / 1e6
        opening, times, busy = redraws(folder / "report.html", MATRIX_STEPS if case == RUN else BROWSER_STEPS)
        bedgraph = "" if bedgraph_seconds is None else f"{bedgraph_seconds:.2f}"
        print(
            f"| {case} | {megabytes:.1f} | {seconds:.2f} | {bedgraph} | {opening / 1000:.1f} "
            f"| {statistics.median(times):.0f} | {max(times):.0f} | {max(busy):.0f} |",
            flush=True,
        )
        met &= megabytes < MAX_MEGABYTES and seconds < MAX_SECONDS and max(times) < MAX_REDRAW_MS
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keep", type=Path, help="folder to leave the pages in")
    arguments = parser.parse_args()
    if not (BROWSER and DRIVER):
        parser.error("chromium and chromedriver must be on the PATH")
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if measure(arguments.keep or Path(scratch)) else 1)


if __name__ == "__main__":
    main()
