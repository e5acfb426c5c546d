"""The production line: golden module, units and their records."""
