import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# A clone runs without being installed.
if Path(workflow.basedir, "scripts").is_dir():
    sys.path.insert(0, str(Path(workflow.basedir, "scripts")))

if "blast" in config or "rbh" in config:

    include: "rules/homology.smk"

else:

    include: "rules/common.smk"

    rule all:
        default_target: True
        input:
            PLAN.targets,

    if PLAN.build:

        include: "rules/database.smk"

    if PLAN.run:

        include: "rules/split.smk"
        include: "rules/query.smk"
        include: "rules/profile.smk"

    if PLAN.run and PLAN.run.confirm_key:

        include: "rules/confirm.smk"
