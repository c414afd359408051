"""A load: find files, weigh them as evidence, derive rows, and write all of it in one transaction."""
