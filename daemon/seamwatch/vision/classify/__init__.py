"""Telling coal from rock, cell by cell."""
