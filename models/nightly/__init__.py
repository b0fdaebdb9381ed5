"""The benchmarks behind nightly.md."""
