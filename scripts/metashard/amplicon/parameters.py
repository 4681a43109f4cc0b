"""The numbers behind amplicon results: each with its meaning, and then its source.

A source is one of:
  choice     set by reasoning, and not tuned
  mocks      the real mocks get worse without it: benchmarks/amplicons.py mocks
  R9         read off the real Zymo reads of that benchmark, aligned to genes of two of its species
  speed      it bounds the work: benchmarks/amplicon_scale.py
"""

# Primers
PRIMER_BASES = range(12, 64)  # the search keeps a primer in one machine word. Choice
MAX_PRIMERS = 64  # in a file. Choice
BASES_PER_MISMATCH = 5  # of a primer, in a read or a reference; a degenerate base counts as less. Choice
SAME_SITE = 0.75  # of a primer's bases, that two versions of it share. Choice
BASES_PER_HARMLESS_MISMATCH = 8  # a primer with more, or with one in its last two bases, may not amplify. Choice
MAX_RECORD_BASES = 2000  # of a record that may be an insert without its primers. Choice
LENGTH_FACTOR = 1.5  # by which one marker's inserts differ from the usual length; two in a row are longer. Choice

# Cutting the reads
SEARCHED_BASES = 400  # from each end of a read: room for an adapter, a barcode and a tail. Choice
MIN_PRIMER_END = 8  # bases of the far primer that count where the read stops within it. Choice
MIN_JOINING_NS = 6  # in a row, which mark two joined mates; `vsearch --fastq_join` writes 8. Choice
INSERT_BASES = range(8, 6000)  # a shorter one is a primer dimer; the shortest trnL loops have 10. Choice
SHORT_INSERT_BASES = 20  # a shorter one must equal a reference. Choice
INNER_PRIMER_SCORE = 3  # of a concatemer: one primer with two edits to spare, or two with one. Choice

# Markers
DETECTED_BASES = {"short": 80, "long": 160}  # from a read's end, within which an unstated primer must lie. Choice
DETECTED_EDITS = 2  # that it may have; fewer than a stated one, as all presets are tried. Choice
DETECTING_READS = 1000  # of each batch. Speed
MIN_MARKER_SHARE = 0.005  # of the reads, for an unstated marker or a kingdom to count. Choice
MIN_MARKER_READS = 100  # a marker with fewer has failed. Choice
LARGE_SHARE = 0.1  # of the reads: a loss that the message names, or a minority that matters. Choice

# Errors
RADIUS = {"short": 0.03, "long": 0.25}  # of its bases, in which a read may differ from its variant. Choice; R9
NEIGHBOURHOOD = {"short": 1, "long": 4}  # bases within which errors come together. Choice
NEIGHBOUR_RATE = 0.3  # that an error brings another beside it. Choice
HOT_SPOT = 8  # errors at the worst position, over the mean of their class; but at most UNSURE_RATE more. Mocks
MIN_RATE = 0.005  # of any edit: a polymerase's error in an early cycle. Choice
POOR_RATE = 0.05  # of any edit, in reads that share a miscalled base of low quality. Choice
UNSURE_RATE = 0.25  # an edit that so many reads have, or may have, can be wrong in their consensus. R9
RUN_BASES, LONG_RUN_BASES = 3, 5  # of one base: an indel in each has its own rate. Choice
CLEAR_READS = 3  # a variant exceeds the errors by so many standard deviations, and so many reads. Choice
CHANCE_LINKAGE = 4  # two errors share a read up to so many times as often as by chance. Choice
MIN_STRAND_SHARE = 0.2  # of the reads on each strand; an edit must then be frequent on both. Choice
ONE_SIDED_SHARE = 0.02  # of a variant's reads; with fewer on one of those strands it is no organism. Choice

# Variants
MIN_READS = 3  # of a variant, or of an unstated marker. Choice
READS_PER_ERROR = 70  # times the error rate, of a variant of noisy reads: 8 at 12 %. R9
# A factor and an addend over a long read's usual substitutions. Beyond one it is clustered again, beyond two dropped.
MARGIN = 0.5, 0.02  # Mocks
MAX_PARENT_DISTANCE = 12  # edits by which errors may take a variant from its parent; more in noisy reads. Speed
SAME_SPAN = 0.9  # of its bases, in which a variant overlaps another, or a marker's insert, to be that stretch. Choice
LONELY_BASES = 30_000  # of inserts without a variant are classified all the same, as a blank has few. Speed
SAMPLED_BASES = 3_000_000  # of long reads, in which variants are sought first. Speed
FIRST_SEEDS, MAX_SEEDS = 100, 25_600  # inserts that are compared with each other: first, and at most. Speed
MAX_ROUNDS = 60  # of seeking, polishing or splitting variants; each stops earlier when nothing changes. Speed
PAIRED_EDITS, MAX_GROUPS = 300, 32  # of a variant, that are tested in pairs, and that split off, in a round. Speed

# Finding a read's variant
WORD_BASES, WORD_STEP = 8, 4  # a read's words vote, so a difference costs 2 votes. Choice
MIN_VOTING_BASES = 40  # a shorter insert is compared with everything, without words or seeds. Choice
FEW_VARIANTS = 200  # a word that no more variants hold always votes. Speed
MAX_CANDIDATES, VOTE_MARGIN = 16, 4  # variants that are aligned: so many, within so many votes of the best. Speed
ANCHOR_SLACK = 8  # bases by which a part of an amplicon may shift from the seed that places it. Choice
MAX_LAG = 80  # bases of both sequences by which an alignment may trail the best one. Speed

# Chimeras
PARENT_FACTOR = 3  # each parent of a chimera has so many times its reads. Choice
MAJOR_FACTOR = 10  # or one has so many, and the other fits a reference better. Such a one also takes parts. Choice
FAR_DIFFERENCES = 6  # so far from any reference, two major parents need only halve the differences. Choice
NEAR_PARENTS = 30  # the most frequent variants, which are tried for that. Speed

# Finding a variant's references
SEED_BASES = 12  # so many are seldom equal by chance; they also join mates, and place and turn reads. Choice
SEED_STEP = 3  # so a difference costs up to 4 seeds. Choice
MIN_SEEDS = 2  # in a chain, for an alignment; one more shows that a species has the marker. Choice
SEED_HITS_PER_BASE, MIN_QUARTER_SEEDS = 100, 4  # the rarest seeds are used, up to so many hits or so few. Speed
SEED_MARGIN = 5  # every record within so many seeds of the best is aligned: one difference, or two beside it. Choice
RIVAL_SLOTS = 16  # so many other species are kept at least. Speed
FAR_LOCI_OF_SPECIES = 2  # records of each are aligned. Speed
FLANK_BASES = 64  # beyond a primer's inner end, that are searched with its insert. Choice
MIN_COVERED_PERCENT = 75  # of a variant, that a record must hold. Choice
BASES_PER_COST = 40  # that a record lacks count as a difference, when records are ranked. Choice

# Rows. The share of its bases in which a variant may differ from a reference of its species, genus, family and order.
# All are choices; `benchmarks/amplicons.py unknown` measures how often they mislead. Twice the prokaryotes' first is
# about the usual border of a species in whole 16S, 1.35 % (Kim et al. 2014, doi:10.1099/ijs.0.059774-0).
PROKARYOTIC_LIMITS = 0.007, 0.02, 0.06, 0.11
COI_LIMITS = 0.03, 0.08, 0.12, 0.15
OTHER_LIMITS = 0.015, 0.04, 0.09, 0.15
MIN_RELATIVE_SHARE = 0.0005  # of a marker's reads; a deep PCR has rarer by-products, such as nuclear copies. Choice
BY_PRODUCT_SHARE = 0.02  # of a variant's reads; a rarer one near it may be its error or its nuclear copy. Choice
# A variant that equals no reference confirms a species if the next species is so many times as far. Among MiFish's
# records, one base from a species with a neighbour within three bases is as often of a species that was left out.
NEIGHBOUR_FACTOR = 5
