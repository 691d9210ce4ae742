"""Data sets: their inputs, outputs and shards, and Parquet."""
