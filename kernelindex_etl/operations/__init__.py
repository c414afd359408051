"""The steps that the command line, the Python API and the flows share."""
