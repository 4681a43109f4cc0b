"""Which samples were measured alike. An assay is its primers' sequences, however they were named or found."""

from collections.abc import Mapping
from dataclasses import dataclass

from metashard.amplicon.primers import PRESETS, load_primers
from metashard.entries import Sample
from metashard.migrations.verdicts import assay_in_version_1
from metashard.model.result import Profile


@dataclass(frozen=True)
class Assay:
    library: str
    primers: frozenset[str] = frozenset()  # none in an amplicon assay: they are not known

    @property
    def name(self) -> str:
        """As calibration.tsv has it: the presets that it holds, then its other primers."""
        held = sorted(name for name, preset in PRESETS.items() if self.primers.issuperset(preset.sequences))
        others = self.primers.difference(*(PRESETS[name].sequences for name in held))
        return " ".join([self.library, *held, *sorted(others)])

    def overlaps(self, other: "Assay") -> bool:
        """Whether a failed control of one casts doubt on the other. Primers that are not known may be any."""
        are_known = bool(self.primers and other.primers)
        return self.library == other.library and not (are_known and self.primers.isdisjoint(other.primers))


def assays_of(samples: list[Sample], profiles: Mapping[str, Profile]) -> dict[str, Assay]:
    """A sample that shows no primers has those of another whose cell in the sheet is the same."""
    seen = {
        name: frozenset(primer for marker in profile.markers for primer in marker.primers)
        for name, profile in profiles.items()
    }
    typed = {sample.primers: seen[sample.name] for sample in samples if sample.primers and seen.get(sample.name)}
    return {
        sample.name: Assay(sample.library, seen.get(sample.name) or typed.get(sample.primers or "", frozenset()))
        if sample.library == "amplicon"
        else Assay(sample.library)
        for sample in samples
    }


def marker_assays(profile: Profile) -> dict[str, Assay]:
    """By the marker's name. Factors hold for one marker, whatever others share its tube."""
    return {marker.name: Assay(profile.library, frozenset(marker.primers)) for marker in profile.markers}


def expected_names(samples: list[Sample], primers: str | None) -> set[str]:
    """All that a calibration may call the batch's assays, as far as the sheet and the setting `primers` tell."""
    names = {assay_in_version_1(sample, primers) for sample in samples}
    typed = {sample.primers or primers for sample in samples if sample.library == "amplicon"}
    return names | {Assay("amplicon", frozenset(load_primers(text).sequences)).name for text in typed if text}
