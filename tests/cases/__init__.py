"""Models built in code, and the references that tests and benchmarks hold them to."""
