"""A simulated production line, for the benchmark of that name and for the tests."""
