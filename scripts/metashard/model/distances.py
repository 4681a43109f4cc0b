"""How far fragments lie from one reference, and whether they are of one source or of two."""

import numpy as np

from metashard.bits.layout import F64
from metashard.model import parameters as priors
from metashard.model.counting import sum_by
from metashard.model.expected import Lengths, Rates, single_counts
from metashard.model.fitting import Fit, Parameter, Values, cell_errors, fit_counts
from metashard.model.kernels.bundles import COUNTS
from metashard.model.kernels.genealogy import NEVER
from metashard.model.matches import Matches
from metashard.model.parameters import Prior


class Distances:
    """Of a species' matches, each weighed by its chance. Appends to `fits`."""

    def __init__(self, matches: Matches, chances: F64, fits: list[Fit]) -> None:
        library, chances = matches.library, chances * matches.is_evidence
        self._matches, self._fits = matches, fits
        self._bases = matches.mean(matches.bases, chances) or library.hits.scale
        size = min(int(library.hits.worst * self._bases) + 1, COUNTS)
        self._cells, self._matching = np.minimum(matches.mismatches, size - 1), library.matching(self._bases)[:size]
        self._counts = sum_by(self._cells, matches.weights * chances, size)
        self._total, self._weight = max(float(self._counts.sum()), 1e-9), matches.weight(chances > 0.1)
        # In mismatches a fragment. The rest of long reads' errors varies from read to read, as a distance does.
        self._errors, self._diversity = library.errors.deducted * self._bases, matches.clade.diversity * self._bases
        self._steady = self._errors * (priors.SURE_ERRORS if library.subsample.are_long else 1)
        usual = self._diversity + self._errors - self._steady
        self._parameters = {
            "near": Parameter(Prior(self._total, priors.VAGUE)),
            "distance": Parameter(
                Prior(usual, priors.DISTANCE_SPREAD), max(self._quantile(0.5) - self._steady, usual / 2)
            ),
            "isolation": Parameter(priors.LONE_ISOLATION, is_share=True),
            "rate_spread": Parameter(priors.RATE_SPREAD, is_share=True),
            "conserved": Parameter(priors.CONSERVED, is_share=True),
            "conserved_rate": Parameter(priors.CONSERVED_RATE, is_share=True),
            "tail": Parameter(Prior(priors.TAIL.median * self._total, priors.TAIL.spread)),
        }
        self._single = self._fitted(self._parameters)

    @property
    def distance(self) -> float:
        """As one source, net of errors. A mean would be too small, as the sketch misses the further fragments."""
        return self._distance_of(self._single)

    @property
    def in_peak(self) -> F64:
        """For each match: the chance that it belongs to that one source's peak, and not to the tail."""
        near, _, tail = self._peaks(self._single.values)
        return (near / (near + tail + 1e-12))[self._cells]

    def near_chances(self) -> F64:
        """For each match: that it is of a source near the reference, and not of a stranger."""
        fit, usual = self._single, self._parameters["distance"].prior.median
        if fit.deviance > priors.STRANGER_DEVIANCE:
            limit = self._matches.clade.max_divergence * self._bases + self._errors
            beyond, nearest = float(self._counts[int(limit) + 1 :].sum()), self._quantile(0.05) - self._steady
            two = {
                "near": Parameter(Prior(self._total, priors.VAGUE), (self._total - beyond) / 2 + 0.1),
                "distance": Parameter(Prior(usual, priors.DIVERSITY_SPREAD), max(nearest, usual)),
                "isolation": Parameter(priors.ISOLATION, is_share=True),
                "far": Parameter(Prior(self._total, priors.VAGUE), beyond + 0.1),
                "further": Parameter(
                    Prior(limit, priors.DISTANCE_SPREAD), max(self._quantile(1 - beyond / self._total / 2) - limit, 0.5)
                ),
            }
            wider = self._fitted(self._parameters | two)
            # Where strains exchange genes, one source need not fit well either, so the misfit counts against a second.
            scatter = wider.scatter if self._matches.clade.has_strains else 1
            fit = wider if fit.deviance - wider.deviance >= priors.STRANGER_DEVIANCE * scatter else fit
        near, far, tail = self._peaks(fit.values)
        is_near = self._distance_of(fit) < priors.BORDER * self._matches.limit
        return is_near * (near / (near + far + tail + 1e-12))[self._cells]

    def _distance_of(self, fit: Fit) -> float:
        return min(max(fit.values.distance + self._steady - self._errors, 0) / self._bases, priors.MAX_DISTANCE)

    def _quantile(self, share: float) -> float:
        return float(np.searchsorted(self._counts.cumsum(), share * self._total))

    def _fitted(self, parameters: dict[str, Parameter]) -> Fit:
        error = cell_errors(self._counts)
        fit = fit_counts(self._counts, self._weight, lambda one: self._peaks(one).sum(axis=0), parameters, error)
        self._fits.append(fit)
        return fit

    def _peaks(self, values: Values) -> F64:
        """(3, counts): the expected fragments of the nearer source, of the further one, and of the tail."""
        size, rates = len(self._counts), Rates(values.rate_spread, values.conserved, values.conserved_rate)
        lag, peaks = values.isolation * values.distance, np.zeros((3, size))
        near = Lengths(lag / 2, values.distance - lag, NEVER, read_errors=self._steady)
        peaks[0] = values.near * single_counts(near, rates, size)
        if hasattr(values, "far"):
            ancestral = priors.ANCESTRAL_DIVERSITY.median * self._diversity
            least = max(priors.STRANGER_CONTRAST * (values.distance + self._steady) - self._steady, 2 * ancestral)
            far = near._replace(lag=(least + values.further - ancestral) / 2, diversity=ancestral)
            peaks[1] = values.far * single_counts(far, rates, size)
        # The tail is flat, but for a ramp beneath the peak.
        peaks[2] = values.tail / size * np.minimum(np.arange(size) / (2 * values.distance + 4), 1)
        return peaks * self._matching
