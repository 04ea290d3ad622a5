"""Pig's operators, casts and functions, as Polars expressions."""
