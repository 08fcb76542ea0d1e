"""Measures Wakeline beside other schedulers, its peers. Run `benchmarks/run`; docs/performance.md has the method."""
