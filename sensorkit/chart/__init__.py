"""Find a ColorChecker, sample it and check the result."""
