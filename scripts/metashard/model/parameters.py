"""Every parameter of the model, with its meaning and its source. docs/method.md describes the model.

A source is one of: *literature*, a round figure of the size that is published; *measured*, on the data sets of
docs/accuracy.md; *chosen*, a statement of how much caution we want.
"""

from typing import NamedTuple


class Prior(NamedTuple):
    """Log-normal, or logit-normal for a share."""

    median: float
    spread: float  # standard deviation on that scale


class Clade(NamedTuple):
    """What to expect of a species' members. Distances are differences a base."""

    max_divergence: float  # from the reference; beyond it a source is a relative. Chosen, below usual sister distances
    diversity: float  # typical distance from the reference. Literature
    tail: float  # of a member's fragments: the share in repeats or foreign DNA that lies far from its peak. Measured
    exchange: float  # of a member's genome: the share from a sister so near that their members overlap. Chosen
    has_accessory_genes: bool = False  # a member may lack a tenth of its reference, in many islands. Literature
    missing: float = 0.06  # of a member's fragments, at most: those that its assembly lacks. Measured


# The first clade that a lineage holds counts. By name, as GTDB has no taxids.
CLADES = {
    "Mammalia": Clade(0.01, 0.002, 0.05, 0.02),
    "Chordata": Clade(0.015, 0.004, 0.05, 0.02),
    "Bacteria": Clade(0.06, 0.012, 0.3, 0.6, True),
    "Archaea": Clade(0.06, 0.012, 0.3, 0.6, True),
    "Viruses": Clade(0.1, 0.02, 0.3, 0.6),
}
OTHER_CLADE = Clade(0.03, 0.006, 0.15, 0.1)
ORGANELLE = Clade(0.03, 0.004, 0.04, 0.02, missing=0.01)


class Platform(NamedTuple):
    gap_share: float | None  # of its errors, those that are insertions or deletions; None for short reads. Literature
    tolerance: float  # of the error rate: how far its estimate may fall short. Measured


PLATFORMS = {
    "illumina": Platform(None, 0.0),
    "nanopore": Platform(0.55, 0.25),
    "pacbio": Platform(0.8, 0.25),
    "contigs": Platform(None, 0.0),
}

# Errors and variants
VARIANT_GAP_SHARE = 0.1  # of variants, those that are insertions or deletions. Literature
VARIANT_TRANSVERSIONS = 0.4  # of substitutions, at most; of errors it is two thirds. Literature
SHIFT_BASES = 20  # a gap within so many bases parts the diagonals of a piece's two probes. Measured
STEADY_ERRORS = 0.5  # of long reads' mean error rate: that of their best. Measured
MAX_SHORT_ERRORS = 0.02  # that short reads have. Literature
MAX_UNSTATED_ERRORS = 0.003  # of short reads: more may be variants, and do not bring a source nearer. Chosen
MAX_DISTANCE = 0.16  # net of errors; a candidate beyond it is no match. Measured: seeds then find under half
CLUSTERING = 0.9  # real mismatches lie together, and spoil only so much as many seeds as scattered ones. Measured

# The genealogy
DIVERSITY_SPREAD = 0.8  # of a minor species' distance around its clade's `diversity`. Literature
ISOLATION = Prior(0.15, 1.5)  # of a member's distance: the share from after its breed left the reference's. Chosen
ANCESTRAL_DIVERSITY = Prior(1.5, 0.7)  # over `diversity`. Literature
RATE_SPREAD = Prior(0.35, 0.6)  # of the log mutation rate among fragments. Measured
CONSERVED = Prior(0.04, 0.7)  # the share of fragments that lie wholly under constraint. Literature
CONSERVED_RATE = Prior(0.2, 0.4)  # and its mutation rate, over the rest's. Literature
ERROR_SPREAD = 1.5  # of the differences that a read has alone, around the error rate. Chosen
ASSEMBLY_ERRORS = Prior(5e-5, 1.2)  # a base. Literature
MISSING = Prior(0.03, 1.5)  # of fragments, those that find no place in an assembly. Literature
MISPLACED = Prior(3e-4, 2.5)  # those that find a paralogue or a gap's edge, for each mismatch count. Measured
MISPLACED_SLOPE = Prior(2, 0.5)  # its factor from no mismatch to the middle of a table. Measured
MISSING_PER_DISTANCE = 5  # a member's distance adds so many times itself to its clade's `missing`. Measured
NEAREST_RELATIVE = 0.8  # of max_divergence: the least that a third source differs from a candidate. Chosen
RELATIVE_CONTRAST = 2  # a relative's fragments differ at least so many times as much as the member's beside it. Chosen

# Model error, and the decisions
CELL_ERROR = 0.2  # of each expected count, so that the large ones do not dictate a fit. Measured
BULK_ERROR = 0.05  # the same, for a mismatch count that a tenth of a species' fragments have. Measured
BACKGROUND_ERROR = 0.15  # of the expected background as a whole, besides the fit's own uncertainty. Measured
CONFUSION_ERROR = 0.5  # of the fragments that could be either sister's: the error of a share. Measured
MAX_SAME_LOCUS = 4  # overlapping fragments repeat one genealogy, and count as one, up to so many. Chosen
PRESENCE_SIGMAS = 4  # the root of twice the log likelihood ratio that a finding needs. Chosen
SUSPICION_SIGMAS = 2  # a sister with so much is not excluded. Chosen
INSEPARABLE_SHARE = 0.003  # of its sister: a species whose background hides more is not excluded. Chosen
COMPONENT_DEVIANCE = 25  # the gain for which a fit takes in an unknown relative. Chosen
PEAK_DEVIANCE = 10  # the same, for a second peak on one reference. Chosen
TWIN_ODDS, TWIN_SIGMAS = 1.25, 2.5  # a species must beat its sister so much more often than lose, to be named. Chosen
MIN_TWIN_WINS = 0.01  # and on this share of the fragments. Chosen
TRACE_ERROR = 0.33  # of a background at least, once a trace loosens its fit. Measured
LIMIT_MARGIN = 1.15  # on a detection limit, for the other ways in which a finding may fail. Measured
