"""Wakeline beside its peers. Run `benchmarks/run`; docs/performance.md has the method."""
