"""Variants are sought only where the primers bind. That must give what a search of everything gives."""

import metashard
import numpy as np
from metashard.amplicon.kernels.errors import CLASSES
from metashard.amplicon.pcr import amplify, marker_regions
from metashard.amplicon.primers import PRESETS
from metashard.amplicon.references import References
from metashard.amplicon.search import search
from metashard.amplicon.sequences import encoded
from metashard.index.database import OpenDatabase
from simulate.amplicons import FORWARD, REVERSE, amplicons, called, markers, profile, random_dna, reverse


def test_a_chunk_that_is_cut_holds_the_bases_of_its_regions(rng, tmp_path):
    records = {f"Bos s{at}": [random_dna(rng, 400) + "NN" + random_dna(rng, rng.randint(1, 900))] for at in range(6)}
    (chunk,) = References(OpenDatabase(markers(tmp_path, records)))
    lengths = chunk.contigs.lengths
    whole = chunk.stretches(np.arange(len(lengths)), 0 * lengths, lengths)
    for count in range(40):
        regions = []
        for contig in rng.choices(range(len(lengths)), k=count):
            start = rng.randrange(-50, lengths[contig])
            regions.append((contig, start, max(start, 0) + rng.randint(1, 300)))
        cut = chunk.cut_to(np.array(regions, np.int64).reshape(-1, 3))
        texts = cut.stretches(np.arange(cut.contigs.size), 0 * cut.offsets, cut.contigs.lengths)
        got = [
            (genome, offset + at, base)
            for genome, offset, text in zip(cut.genomes, cut.offsets, texts)
            for at, base in enumerate(text)
        ]
        wanted = {
            (chunk.genomes[contig], at, whole[contig][at])
            for contig, start, end in regions
            for at in range(max(start, 0), min(end, lengths[contig]))
        }
        assert sorted(got) == sorted(wanted)


def test_the_regions_give_the_same_matches_also_beside_a_single_site(rng, tmp_path):
    inserts = [random_dna(rng, 90) for _ in range(4)]
    products = [FORWARD + inserts[0] + reverse(REVERSE), REVERSE + reverse(FORWARD + inserts[1])]
    products += [FORWARD + inserts[2], inserts[3] + reverse(REVERSE)]
    records = {f"Bos s{at}": [random_dna(rng, 3000) + dna + random_dna(rng, 3000)] for at, dna in enumerate(products)}
    references, pair = References(OpenDatabase(markers(tmp_path, records))), PRESETS["meat-16s"]
    regions = marker_regions(references, {pair: amplify(references, pair, 0)})
    assert sum(chunk.contigs.lengths.sum() for chunk in regions) < 2000
    queries = list(map(encoded, inserts)), np.full((4, CLASSES), 0.005), 1
    found = search(*queries, regions).of_variant
    assert all(found) and found == search(*queries, references).of_variant


def test_a_frequent_variant_is_also_sought_away_from_the_sites(rng, tmp_path):
    marker = random_dna(rng, 90)
    database = markers(tmp_path, {"Bos one": [random_dna(rng, 3000) + marker + random_dna(rng, 3000)]})
    reads = amplicons(rng, {marker: 100})
    assert called(profile(database, reads)) == {"Bos one": "present"}
    result = metashard.Database(database).classify(metashard.Reads.from_sequences(reads, primers="meat-16s"))
    assert set(result.reads["position"].to_pylist()) == {3001}
