"""A simulated plant, for trying cellwatch and for benchmarks."""
