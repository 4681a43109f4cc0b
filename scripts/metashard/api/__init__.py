"""The public names: the pipeline's operators on data in memory, with Arrow tables."""

from metashard.api.database import Database
from metashard.api.reads import Reads
from metashard.api.results import Result, Results, load_results

__all__ = ["Database", "Reads", "Result", "Results", "load_results"]
