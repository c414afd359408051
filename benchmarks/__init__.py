"""Whole-process benchmarks against dlt and a bare DuckDB `read_json`. `make bench` runs them."""
