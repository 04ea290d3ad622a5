"""The vocabulary that every other layer shares: types, errors, options and protocols."""
