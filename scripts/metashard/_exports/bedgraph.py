"""Depth as bedGraph, for IGV and other genome browsers."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metashard._database.database import Contigs
from metashard._files import atomic
from metashard._inputs.tables import one_line
from metashard._profile.result import Profile
from metashard._profile.tracks import Track

SUFFIX = ".bedgraph"


def write_bedgraphs(folder: Path, profile: Profile, tracks: list[Track], contigs_of: Callable[[int], Contigs]) -> None:
    """TAXID.bedgraph for each finding with a track; a second finding of one taxon gets TAXID-2.bedgraph."""
    folder.mkdir(parents=True, exist_ok=True)
    track_of = {track.genome: track for track in tracks}
    # An earlier run's file would pass for evidence of this one.
    stale = set(folder.glob(f"*{SUFFIX}"))
    seen: Counter[int] = Counter()
    for finding in profile.findings:
        if finding.genome is None or finding.genome not in track_of:
            continue
        seen[finding.taxid] += 1
        repeat = f"-{seen[finding.taxid]}" if seen[finding.taxid] > 1 else ""
        path = folder / f"{finding.taxid}{repeat}{SUFFIX}"
        title = one_line(f"{profile.sample}: {finding.name} ({finding.status})").replace('"', "'")
        with atomic(path) as partial, partial.open("wb") as file:
            file.write(f'track type=bedGraph name="{title}"\n'.encode())
            file.write(_lines(track_of[finding.genome], contigs_of(finding.genome)))
        stale.discard(path)
    for path in stale:
        path.unlink(missing_ok=True)


def _lines(track: Track, contigs: Contigs) -> memoryview:
    """A line wherever a bin with reads overlaps a contig. Contigs that share a bin share its depth."""
    bins = np.flatnonzero(track.depth)
    bin_starts = bins * track.bin_width
    contig_ends = contigs.starts + contigs.lengths
    first = np.searchsorted(contig_ends, bin_starts, "right")
    counts = np.searchsorted(contigs.starts, bin_starts + track.bin_width) - first
    bin_of_line = np.repeat(np.arange(len(bins)), counts)
    contig_of_line = np.arange(len(bin_of_line)) + (first - (np.cumsum(counts) - counts))[bin_of_line]
    has_bases = contigs.lengths[contig_of_line] > 0
    bin_of_line, contig_of_line = bin_of_line[has_bases], contig_of_line[has_bases]
    if not len(bin_of_line):
        return memoryview(b"")
    shifts = (contigs.offsets - contigs.starts)[contig_of_line]
    starts = np.maximum(bin_starts[bin_of_line], contigs.starts[contig_of_line]) + shifts
    ends = np.minimum(bin_starts[bin_of_line] + track.bin_width, contig_ends[contig_of_line]) + shifts

    # Rounding leaves few distinct depths, so each is formatted once.
    depths, depth_of_bin = np.unique(_four_digits(track.depth[bins]), return_inverse=True)
    text = pa.large_string()
    lines = pc.binary_join_element_wise(
        pa.array(contigs.names, text).take(contig_of_line),
        pa.array(starts).cast(text),
        pa.array(ends).cast(text),
        pa.array([f"{depth:.4g}\n" for depth in depths.tolist()], text).take(depth_of_bin[bin_of_line]),
        pa.scalar("\t", text),
    )
    _, offsets, letters = lines.buffers()
    return memoryview(letters)[: np.frombuffer(offsets, np.int64)[len(lines)]]


def _four_digits(values: np.ndarray) -> np.ndarray:
    scales = 10.0 ** (3 - np.floor(np.log10(values, dtype=np.float64)))
    return np.rint(values * scales) / scales
