"""Plans a run for the rules, and launches Snakemake."""

from metashard.paths import WORKFLOW

SNAKEFILE = str(WORKFLOW / "Snakefile")  # for another workflow's `module`
