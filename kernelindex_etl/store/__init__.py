"""The DuckDB file: its schema, safe reads and writes, and snapshots."""
