# Every setting with its default. Put the ones to change in a file of your own (--configfile), or use --set KEY=VALUE.

# Files. Without references, samples and database, the bundled example runs.
references: null # table of genomes; leave it out to use a finished database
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

# The question
method: align # or hits, the MetaCache rule
targets: [] # taxids or names that always get a row
share_within: null # the clade that genome_share is a share of
kept_candidates: 12 # for each read; changing it reruns the queries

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
threads: null # of one job; by default up to 8, from the sample's size
