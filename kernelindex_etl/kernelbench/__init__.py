"""KernelBench's files, read and mapped to rows and manifests. Nothing here does I/O on a source."""
