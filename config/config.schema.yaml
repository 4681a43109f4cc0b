$schema: https://json-schema.org/draft/2020-12/schema
description: The settings of a run. config.yaml explains them and holds the defaults.
type: object
additionalProperties: false
properties:
  references: { type: array, items: { type: string } }
  mirror: { type: string, minLength: 1 }
  taxonomy: &path { type: string, minLength: 1 }
  samples: *path
  declared: *path
  database: *path
  results: *path
  manifest: *path
  update: { type: boolean }
  from: *path
  kmer_length: { type: integer, minimum: 12, maximum: 32 }
  sketch_size: { type: integer, minimum: 1, maximum: 32 }
  window_length: { type: integer, minimum: 12 }
  max_locations: { type: integer, minimum: 1, maximum: 10000 }
  max_genomes_per_species: { type: integer, minimum: 1 }
  exclude: { type: array, items: { type: string } }
  method: { type: string, enum: [align, hits] }
  targets: { type: array, items: { type: string } }
  share_within: { type: string, minLength: 1 }
  host: { type: array, items: { type: string } }
  primers: { type: string, minLength: 1 }
  kept_candidates: { type: integer, minimum: 2, maximum: 64 }
  screen_above_mbp: { type: integer, minimum: 0 }
  min_fragments: { type: integer, minimum: 1 }
  min_breadth: { type: number, minimum: 0, maximum: 1 }
  max_divergence: { type: number, exclusiveMinimum: 0, exclusiveMaximum: 1 }
  max_candidates: { type: integer, minimum: 1 }
  min_hits: { type: integer, minimum: 1 }
  hit_diff: { type: number, minimum: 0, maximum: 1 }
  lowest_rank: &rank { type: string, enum: [species, genus, family, order, class, phylum] }
  abundance_rank: *rank
  required_limit: { type: number, exclusiveMinimum: 0, maximum: 1 }
  reporting_threshold: { type: number, minimum: 0, exclusiveMaximum: 1 }
  max_unknown: { type: number, minimum: 0, maximum: 1 }
  share_tolerance: { type: number, minimum: 1 }
  ingredients: *path
  tolerated: { type: array, items: { type: string } }
  recovery_range: { type: array, items: { type: number, minimum: 0 }, minItems: 2, maxItems: 2 }
  calibration: *path
  lab_name: { type: string }
  lab_logo: *path
  report_number: { type: string }
  report_date: { type: string }
  report_text: { type: string }
  signatures: { type: array, items: { type: string } }
  report_columns: { type: array, items: { type: string } }
  confirm: { type: boolean }
  confirm_below: { type: number, minimum: 0, maximum: 1 }
  confirm_reads: { type: integer, minimum: 1, maximum: 100000 }
  confirm_database: *path
  kraken_reads: { type: boolean }
  shards: { type: integer, minimum: 1, maximum: 10000 }
  chunks: { type: integer, minimum: 1, maximum: 500 }
  fan_in: { type: integer, minimum: 2 }
  memory_mb: { type: integer, minimum: 1000 }
  threads: { type: integer, minimum: 1 }
