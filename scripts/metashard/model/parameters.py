"""Every parameter of the model, with its meaning and its source. docs/method.md describes the model.

A source is a DOI, or one of:
    trial    the trial has more untrue statements without it: `python benchmarks/ablation.py DATA OUT NAME`
    herds    the simulated herds of docs/accuracy.md get false relatives without it
    choice   a round figure, or a statement of how much caution we want
Distances are differences a base. A deviance is twice a log likelihood ratio, so 9 is three standard deviations.
"""

from typing import NamedTuple


class Prior(NamedTuple):
    """Log-normal, or logit-normal for a share."""

    median: float
    spread: float  # standard deviation on that scale


class Clade(NamedTuple):
    """What to expect of a species' members. All are choices, unless a DOI stands beside them."""

    max_divergence: float  # from the reference; beyond it a source is a relative
    diversity: float  # a typical member's distance from the reference
    exchange: float = 0.02  # the share of a genome that may look like a second source
    lacking: float = 0.12  # the share of a member's DNA that its reference may lack
    has_strains: bool = False  # members differ in their genes, and exchange them
    core: float = 0.5  # of max_divergence: a nearer source is a member, even if no fit showed it to be one
    border: float = 1  # of max_divergence: up to there a source is counted under the species, as `ambiguous`
    grouping: float = 0  # of max_divergence: species whose references are no further apart share a row


# Species part near 5 %: doi:10.1038/s41467-018-07641-9
_PROKARYOTE = Clade(0.06, 0.012, 0.1, has_strains=True, core=0.75, border=1.15, grouping=0.75)
# The first clade that a lineage holds counts. By name, as GTDB has no taxids.
CLADES = {
    "Mammalia": Clade(0.01, 0.002),
    "Chordata": Clade(0.015, 0.004),
    "Bacteria": _PROKARYOTE,
    "Archaea": _PROKARYOTE,
    "Fungi": Clade(0.03, 0.008, 0.1, has_strains=True, core=0.75, border=1.15),
    "Viruses": Clade(0.1, 0.02, 0.1),
}
OTHER_CLADE = Clade(0.03, 0.006, 0.05)
ORGANELLE = Clade(0.03, 0.004, lacking=0.03)

# Errors and variants. All are choices.
GAP_SHARES = {"nanopore": 0.55, "pacbio": 0.8}  # of long reads' errors, those that are insertions or deletions
LONG_READ_TOLERANCE = 0.25  # by how much the estimate of their error rate may fall short
VARIANT_GAP_SHARE = 0.1  # of variants, those that are insertions or deletions
VARIANT_TRANSVERSIONS = 0.4  # of substitutions, at most; of errors it is two thirds
SHIFT_BASES = 20  # a gap within so many bases parts the diagonals of a piece's two probes
SURE_ERRORS = 0.6  # of the error rate: the least that any read has
MAX_SHORT_ERRORS = 0.02  # that short reads have
MAX_UNSTATED_ERRORS = 0.003  # of short reads: more may be variants, and do not bring a source nearer
MAX_DISTANCE = 0.16  # net of errors; a candidate beyond it is no match
ERROR_MARGIN = 1.2  # times the error rate is allowed beside that
CLUSTERING = 0.9  # real mismatches lie together, and spoil only so much as many seeds as scattered ones

# The priors of a fit. All are choices.
VAGUE, LOOSE = 4, 1.5  # spreads: of a source's size, and of a length that the table's margins suggest
CANDIDATE_SHARE = Prior(0.01, 5)  # of a table's fragments
STRANGER_SHARE = Prior(0.1, 4)
DISTANCE_SPREAD = 2  # of a lone source's distance around its clade's `diversity`
REACH_SPREAD = 1.2  # the same, of the major source in a pair
DIVERSITY_SPREAD = 0.8  # of a minor source's distance around its clade's `diversity`
ISOLATION = Prior(0.15, 1.5)  # of a member's distance: the share from after its breed left the reference's
LONE_ISOLATION = Prior(0.5, 2)  # the same, of a source that may be a relative
FORK = Prior(0.5, 1.2)  # where a stranger leaves the path between two references
ANCESTRAL_DIVERSITY = Prior(1.5, 0.7)  # over `diversity`
RATE_SPREAD = Prior(0.35, 0.6)  # of the log mutation rate among fragments
CONSERVED = Prior(0.04, 0.7)  # the share of fragments that lie wholly under constraint
CONSERVED_RATE = Prior(0.2, 0.4)  # and its mutation rate, over the rest's
ASSEMBLY_ERRORS = Prior(5e-5, 1.2)  # a base
UNSTATED_MISMATCHES = 0.02  # a fragment, beside those that the error rate gives
MISSING = Prior(0.03, 1.5)  # of fragments, those that find no place in an assembly
UNSHARED = Prior(0.03, 3)  # the same, in the assembly of another species
MISPLACED = Prior(3e-4, 2.5)  # those that find a paralogue or a gap's edge, for each mismatch count
MISPLACED_SLOPE = Prior(2, 0.5)  # its factor from no mismatch to the middle of the table
SEEDING = Prior(1, 0.7)  # the power of the chance that the sketch finds a place
TAIL = Prior(0.01, 1.5)  # those that are spread over all mismatch counts
NEAREST_STRANGER = 0.8  # of max_divergence: the least that a stranger differs from a candidate
STRANGER_CONTRAST = 2  # and it differs at least so many times as much as the member beside it

# Gaps in a reference
MIN_GAP_SHARE = 0.03  # of a member's fragments: fewer are among those that any assembly lacks. Choice

# Which sources there are
CLEAR_LEAD = 3  # mismatches by which a reference must fit better, to be told from another without a fit. Choice
MIN_CONFUSED = 0.04  # of a source's fragments: with fewer short of that lead, it is distant from a candidate. Choice
MIN_CONTESTED = 0.25  # the same, of the candidate's own fragments. Choice
MISMATCH_ODDS = 3  # times diversity and errors: the odds against a distant source, for each mismatch more. Choice
MAX_MISMATCH_ODDS = 0.3
NEAR_REACH = 0.5  # of max_divergence: a fitted source within it is taken for a member. Choice
PLAIN_REACH = 1 / 3  # within this, no stranger is tried in its place. Choice
GOOD_FIT = 0.6  # deviance a cell: with less, no stranger is tried beside it. Choice
BULK_ERROR = 0.05  # of an expected count that holds a tenth of the fragments, so that none dictates a fit. Trial
MAX_CELL_ERROR = 0.4  # of a small one. Trial
SOURCE_DEVIANCE = 7  # the gain for which a fit keeps a member beside its sister. Trial
STRANGER_DEVIANCE = 10  # the same for a stranger. With less, real strains fall into two sources
BACKGROUND_ERROR = 0.2  # relative, of the telling fragments that the other sources would give. Trial
MIN_SHARED = 0.1  # of a source's fragments that a species must match, to be its sister. Choice
SISTER_EXCHANGE = 0.02  # of a genome: what may pass for a close source even where their fragments overlap. Herds
STRANGER_EXCHANGE = 0.002  # the same, of a stranger's genome passing for a member. Choice
EVIDENCE_PILES = 3  # a spot so many times deeper than the others is no evidence. Choice
STRANGER_STRAYS = 3  # for each fragment of a stranger, those that find no place on its anchor. Choice
MAX_SISTER_RATIO = 1.2  # of two sources' distances from their references to the distance between those. Choice
SPECIFIC_CHANCES = 0.5, 0.75, 0.9  # a fragment is specific if it is a source's with such a chance; the best counts
FOREIGN_CHANCE = 0.1  # with less, a fragment is another source's. Choice
NEGLIGIBLE_CHANCE = 0.01
MIN_OTHERS = 0.3  # of the specific fragments: fewer of another source may be a member's own odd stretches. Choice
MIN_PRIVATE_SHARE = 0.2  # of a genome that a sister lacks, for the depth there to count. Choice
PRESENCE_SIGMAS = 3.5  # that a source needs. Choice
SUSPICION_SIGMAS = 2  # with so much, a species that failed the test still counts as seen in a blank. Choice

# Their names
BORDER = 1.35  # within this factor of max_divergence, a source could be a member or a relative. Trial
TWIN_RATIO = 1.1  # a species is a name for a source unless it is so many times as far as the nearest. Choice
MIN_TWIN_OVERLAP = 0.5  # of a source's fragments that another species must match, to be a name for it. Choice
COARSE_BINS = 50  # a relative shares only some genes with a reference, but those lie all over it. Choice
MIN_PARTIAL_DRAWS = 200  # that show a source on a large part of a genome, and not on a few shared genes. Choice
MAX_SHIFT = 0.5  # of a fragment's bases: by so much the two ends of an overlapping one may differ in all. Choice
MIN_OVERLAPS = 12  # that show whether differences recur. Choice
MIN_RECURRENCE = 0.35  # the correlation of overlapping fragments' mismatches; one organism gives about 0.8. Choice

# Shares and bounds
SEED_ERROR = 0.1  # relative, of the fragments that the sketch is reckoned to have missed. Trial
CONFUSION_ERROR = 0.4  # of the fragments that could be another source's: the error of a share. Trial
UNEVEN_QUARTILES = 2  # the ratio of bins' depths, beyond which the deep ones are no outliers. Choice
FILL_LIMIT = 1.5  # of what the references typically lack: a larger remainder is likelier another species. Choice
MAX_BOOST = 8  # the fragments that one stands for, as the sketch misses others like it. Choice
FOREIGN_PILES = 10  # the reads of a spot so many times deeper than the others are not the species'. Choice
LARGER_SISTER = 3  # one so many times as large as a member may have got up to so many times its fragments. Choice
FURTHER_STRANGER = 1.2  # times a member's distance: a stranger that failed the test may hide in the member. Choice
STRANGER_MARGIN = 1.5  # on that stranger's size. Choice
GC_MARGIN = 1.5  # on a fitted GC bias, which is too weak as a window is not quite a fragment. Choice
OWN_GENES = 4  # times its distance: the share of a strain's DNA that its reference typically lacks. Choice
FAR_MEMBER = 1.5  # of `diversity`: the distance of a member that a bound must hold for. Choice
MIRROR = 0.67  # a member leads a sister's reference at least so often, relative to the reverse. Trial
TIGHTEST_CONFIDENCE = 0.99  # of each bound that is tried, so that the smallest holds in 97.5 % of samples. Choice
SCREEN_CONFIDENCE = 0.99  # which leaves most of a detection limit's 5 % of misses to the model. Choice
MIN_BULK = 0.2  # of a species' fragments: the least that a bound may rest on. Trial
INSEPARABLE_SHARE = 0.003  # of its sister: a species with a higher bound is not excluded. Choice
LIMIT_MARGIN = 1.15  # on a detection limit, for the other ways in which a finding may fail. Choice
SISTER_LIMIT_MARGIN = 1.5  # the same beside a sister, where a fit must also tell it from a stranger. Choice
