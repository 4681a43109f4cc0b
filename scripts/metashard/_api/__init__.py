"""The public names: the pipeline's operators on data in memory, with Arrow tables."""

from metashard._api.database import Database
from metashard._api.reads import Reads
from metashard._api.results import Result, Results, load_results

__all__ = ["Database", "Reads", "Result", "Results", "load_results"]
