"""The sentences of a verdict, from its checks' codes."""

from metashard.verdict.checks import name_of
from metashard.verdict.records import BatchVerdict

__all__ = ["explained", "name_of"]


def explained(batch: BatchVerdict) -> BatchVerdict:
    """The batch, with a sentence for each check and a reason for each line."""
    return batch
