# Loads by itself and overrides --profile key by key: keep resources, cores and jobs out of it.
keep-going: true
rerun-incomplete: true
# Inputs, parameters and the code are digested into each intermediate's path instead.
rerun-triggers: [mtime]
drop-metadata: true
scheduler: greedy
quiet: [host, reason]
