"""The last job: from the stored profiles to every result file."""

import json
import shutil
from collections.abc import Container
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from metashard.entries import Sample
from metashard.errors import DamagedFileError
from metashard.exports import RUN_FILES, SAMPLE_FILES, write_kraken_reads, write_run_formats, write_sample_formats
from metashard.exports.bedgraph import write_bedgraphs
from metashard.files import file_digest, write_json, write_text
from metashard.jobs.classify import profile_files
from metashard.jobs.common import open_database, stored
from metashard.model.result import BlastCheck, Profile
from metashard.model.tracks import load_tracks
from metashard.report import RunFacts
from metashard.results import layout, ownership, tables
from metashard.results.database_record import write_references
from metashard.results.reporting import Reporting, write_batch, write_spreadsheet
from metashard.settings import Settings
from metashard.store import provenance_of
from metashard.tables.text import write_table
from metashard.tasks import Task
from metashard.verdict.records import SampleVerdict


@dataclass
class ReportTask(Task):
    samples: list[Sample]
    profiles: dict[str, str]  # by the sample's name
    opinions: dict[str, str]
    build: str
    settings: Settings
    reporting: Reporting
    kraken_reads: bool
    inputs: dict[str, str]  # digests of all but the reads

    @property
    def files(self) -> list[str]:
        """Those that are known beforehand. Whatever else is written is published too."""
        files = [*self.reporting.files, layout.WORKBOOK, layout.REFERENCES, *RUN_FILES]
        if self.opinions:
            files.append(layout.CONFIRM)
        for sample in self.samples:
            own = [layout.PAGE, layout.PROFILE, layout.READS, *SAMPLE_FILES]
            if self.kraken_reads:
                own.append(layout.KRAKEN_READS)
            if sample.library == "amplicon":
                own.append(layout.VARIANTS)
            files += [f"samples/{sample.name}/{name}" for name in own]
        return [*files, layout.MANIFEST]

    def stored(self, sample: str) -> list[Path]:
        """Its profile, and BLAST's opinion if one is wanted."""
        work = self.folder.parents[1]
        opinions = [work / "opinions" / self.opinions[sample] / "opinion"] if self.opinions else []
        return [work / "profiles" / self.profiles[sample] / "profile", *opinions]


def report(task: ReportTask, database: Path, draft: Path, threads: int) -> None:
    write_results(task, database, draft, threads, {})


def write_results(task: ReportTask, database: Path, draft: Path, threads: int, failures: dict[str, str]) -> None:
    record, opened = json.loads(draft.read_bytes()), open_database(database, task.build)
    origins = {genome.label: genome.origin for genome in opened.manifest.genomes if genome.origin}
    about = opened.taxonomy, origins, len(opened.manifest.set_aside or ())
    facts = RunFacts(record["database_id"], record["versions"], asdict(task.settings), *about)
    samples = [sample for sample in task.samples if sample.name not in failures]
    profiles, inputs = {}, dict(task.inputs)
    for sample in samples:
        notes, *opinions = (stored(path).notes for path in task.stored(sample.name))
        profiles[sample.name] = Profile.from_json(notes["profile"])
        for opinion in opinions:
            profiles[sample.name].blast_checks = [BlastCheck(**check) for check in opinion["checks"]]
        inputs |= notes["inputs"]
    results = task.folder.parents[3]  # the folder that holds the task, wherever it has been moved
    # A later run's claim removes this folder, so a job that has outlived its run finds nothing to publish.
    with TemporaryDirectory(dir=draft.parent) as scratch:
        staged = Path(scratch)
        batch = write_batch(staged, task.samples, profiles, failures, facts, task.reporting)
        judged = [batch.profiles[name] for name in profiles]
        write = partial(_write_sample, task, database, facts, staged)
        with ProcessPoolExecutor(threads) as pool:  # one that is not used starts no process
            each = partial(pool.map, chunksize=len(samples) // threads + 1) if threads > 1 else map
            drawn = each(write, samples, judged, [batch.samples[name] for name in profiles])
            # The pool draws the samples' pages meanwhile.
            write_run_formats(staged, judged, opened.taxonomy, task.samples)
            write_spreadsheet(staged, task.samples, failures, batch)
            write_references(staged, opened.manifest)
            if task.opinions:
                write_table(staged / layout.CONFIRM, tables.CONFIRM_COLUMNS, tables.confirm_rows(judged))
            of_samples = {name: digest for digests in drawn for name, digest in digests.items()}
        outputs = _digests(staged, staged, of_samples) | of_samples
        ownership.publish(results, staged, list(outputs))
    finished = datetime.now(UTC).isoformat()
    record |= {"finished": finished, "failed": failures, "inputs": inputs, "outputs": outputs}
    write_json(results / layout.MANIFEST, record)


def _write_sample(
    task: ReportTask,
    database: Path,
    facts: RunFacts,
    staged: Path,
    sample: Sample,
    profile: Profile,
    verdict: SampleVerdict,
) -> dict[str, str]:
    from metashard.report.sample import draw_sample

    opened, folder = open_database(database, task.build), layout.sample_folder(staged, sample.name)
    files = profile_files(task.stored(sample.name)[0].parent)
    try:  # only the loss of the profile makes its job run again
        notes, tracks = stored(files["profile"]).notes, load_tracks(files["tracks"], provenance_of(files["tracks"]))
    except (DamagedFileError, FileNotFoundError):
        raise DamagedFileError(files["profile"], "its tracks are missing or damaged") from None
    folder.mkdir(parents=True, exist_ok=True)
    for key, path in files.items():
        digest = notes.get(f"{key}_digest")
        if digest:
            if not path.exists() or file_digest(path) != digest:
                raise DamagedFileError(files["profile"], f"its {path.name} is missing or damaged")
            shutil.copyfile(path, folder / path.name)  # through a link, an edit would damage both
    write_text(folder / layout.PROFILE, profile.to_json())
    write_sample_formats(folder, profile, opened.taxonomy)
    write_bedgraphs(folder / layout.DEPTH, profile, tracks, opened.contigs)
    if task.kraken_reads:
        write_kraken_reads(files["reads"], folder / layout.KRAKEN_READS, profile)
    page = draw_sample(sample, profile, verdict, tracks, opened.contigs, facts, task.reporting.letterhead)
    write_text(folder / layout.PAGE, page)
    return _digests(folder, staged)


def _digests(folder: Path, staged: Path, known: Container[str] = ()) -> dict[str, str]:
    paths = {str(path.relative_to(staged)): path for path in sorted(folder.rglob("*"))}
    return {name: file_digest(path) for name, path in paths.items() if name not in known and path.is_file()}
