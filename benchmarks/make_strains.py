"""make_microbes.py with other strains left out of the database: make_strains.py DATA OUT SEED.

The seed draws a strain of each of its eight species, and deals their shares anew.
"""

import random
import sys
from pathlib import Path

import make_microbes

data, out, seed = sys.argv[1:]
rng, percents = random.Random(seed), list(make_microbes.RECIPE.values())
rng.shuffle(percents)
files = [sorted(Path(data).glob(f"genomes/bacteria/{name.split('.')[0]}.*")) for name in make_microbes.RECIPE]
make_microbes.RECIPE = {
    rng.choice(paths).name.removesuffix(".fa.gz"): percent for paths, percent in zip(files, percents)
}
sys.argv[1:] = [data, out, "--seed", seed]
make_microbes.main()
