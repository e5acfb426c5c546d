"""Labelled scenes: layouts, label tables and the cache."""
