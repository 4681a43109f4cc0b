# All that the workflow needs. conda-forge lacks pysam and Snakemake, hence the pip section.
name: metashard
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11,<3.13
  - pip
  - biopython >=1.84
  - jinja2 >=3.1
  - jsonschema >=4.21
  - numba >=0.64
  - numpy >=2.4.5
  - pyarrow >=17
  - python-isal >=1.7
  - python-xxhash >=3.4
  - pyyaml >=6.0.3
  - rapidfuzz >=3.9
  - scipy >=1.15
  - tqdm >=4.66
  - xlsxwriter >=3.2
  - pip:
      - pysam>=0.22
      - snakemake>=9.27,<10
      - snakemake-executor-plugin-slurm>=2.8,<3
      - xopen[zstd]>=2.1
