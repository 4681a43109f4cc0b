# Every setting with its default. Put the ones to change in a file of your own (--configfile), or use --set KEY=VALUE.

# Files. Without references, samples and database, the bundled example runs.
references: [] # tables of genomes, builtin:food or builtin:food-plants; leave it out to use a finished database
mirror: null # a copy of NCBI's file server, as an address or a folder; by default METASHARD_MIRROR, or NCBI's own
taxonomy: null # NCBI's dump, as a folder or taxdump.tar.gz, or GTDB's table
samples: null # table of read files; leave it out to build the database alone
declared: null # table of declared or known compositions, for the report
database: database
results: results
manifest: null # manifest.json of a run to repeat

# Changing a database
update: false # allow changes to a finished database; results of another database are moved aside
from: null # another database, whose shards a new one reuses

# The database's content. A finished database supplies its own values.
kmer_length: 21
sketch_size: 8 # features a window
window_length: 127
max_locations: 20 # a feature that one genome holds more often is masked in all
max_genomes_per_species: 20 # of more, the most different ones are used
exclude: [] # references to leave out, as `metashard info` names them

# The question
method: align # or hits, the MetaCache rule
targets: [] # taxids or names that always get a row
share_within: null # the clade that genome_share is a share of
host: [] # taxids or names whose reads are counted in host_share, and left out of shares and exports
primers: null # for amplicons: presets, FASTA files or pairs FORWARD:REVERSE, separated by commas
kept_candidates: 12 # for each read; changing it reruns the queries
screen_above_mbp: 500 # a larger database is screened, and only the species in question are queried

# method: align
min_fragments: 10 # distinct fragments that a finding needs
min_breadth: 0.6 # of the breadth that so many fragments should give
max_divergence: null # from the reference, net of sequencing error; by default it depends on the clade

# method: hits
max_candidates: 4
min_hits: 4
hit_diff: 0.8
lowest_rank: species
abundance_rank: species

# The verdict and the report
required_limit: 0.01 # a taxon is absent only if it is shown to be below this share; it binds only samples with a label or a target
reporting_threshold: 0.001 # a finding below this share is a trace
max_unknown: 0.1 # with more unknown DNA than this share, the verdict stays open
share_tolerance: 5 # without a calibration: the factor by which the odds of a declared share may be off
ingredients: null # a table of further ingredient words
tolerated: [Homo sapiens] # taxa that no verdict objects to; [] objects to human DNA too
recovery_range: [0.7, 1.3] # found over known share, that a calibrator must keep to
calibration: null # calibration.tsv of an earlier run
lab_name: null
lab_logo: null # a PNG, JPEG or SVG file
report_number: null
report_date: null # printed as typed
report_text: null # the lab's own text, printed on each report
signatures: [] # a line to sign on for each, such as [Analyst, Head of laboratory]
report_columns: null # the sheet's columns that a sample's page shows; by default only customer, product, lot, dates and the like

# A second opinion from BLAST+
confirm: false
confirm_below: 0.05 # findings up to this genome_share are checked
confirm_reads: 100 # searched for each of them, and of the unassigned ones
confirm_database: null # a nucleotide BLAST database for the unassigned reads, as for -db

# Further outputs
kraken_reads: false # samples/NAME/kraken.reads.txt

# Layout and resources. No result depends on them.
shards: null # by default as few as fit in memory_mb
chunks: null # for each sample; by default from its files' size
fan_in: 8 # tables that one merge job takes
memory_mb: 8000 # budget of one job
threads: null # of one job; by default up to 16, from the sample's size
