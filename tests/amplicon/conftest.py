import random

import pytest
from pipeline import EXAMPLE, run_jobs


@pytest.fixture
def rng(request):
    return random.Random(request.node.name)


@pytest.fixture(scope="session")
def mitogenomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mitogenomes") / "database"
    run_jobs(references=EXAMPLE / "references.tsv", taxonomy=EXAMPLE / "taxonomy", database=folder)
    return folder
