"""Typer and Rich. Only this package prints or exits."""
