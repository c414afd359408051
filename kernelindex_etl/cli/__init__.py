"""The `kernelindex-etl` command. Commands import their operations late, so that `--help` stays quick."""
