"""Run and evaluate a built model, without torch."""
