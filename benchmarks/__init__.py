"""Timings of the whole product on simulated plants. Needs Linux or macOS."""
