"""The load and store functions that work on files, one family to a module."""
