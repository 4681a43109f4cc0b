import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# A clone runs without being installed.
if Path(workflow.current_basedir, "scripts").is_dir():
    sys.path.insert(0, str(Path(workflow.current_basedir, "scripts")))

IS_MODULE = Path(workflow.current_basedir) != Path(workflow.basedir)

if "blast" in config or "rbh" in config:

    include: "rules/homology.smk"

else:

    include: "rules/common.smk"

    rule all:
        default_target: True
        input:
            DATABASE,
            [RUN.results / "manifest.json"] if RUN else [],
            # The draft makes the report run, also where only a file that no rule names is missing.
            [RUN.draft] if RUN and not lifecycle.is_finished(PLAN) else [],

    if BUILD:

        include: "rules/database.smk"

    if RUN:

        include: "rules/classify.smk"
        include: "rules/results.smk"
