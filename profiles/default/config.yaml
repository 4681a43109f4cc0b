# Loads by itself and overrides --profile key by key: keep resources, cores and jobs out of it.
keep-going: true
rerun-incomplete: true
# Inputs, parameters and stage versions are digested into each intermediate's path instead.
rerun-triggers: [mtime]
scheduler: greedy
quiet: [host, reason]
