# Fills in when none of references, samples and database is given. These paths are relative to this folder.
references: references.tsv
taxonomy: taxonomy
samples: samples.tsv
declared: declared.tsv
targets: [Equus caballus, Equus asinus]
shards: 2
chunks: 2
