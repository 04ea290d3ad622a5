"""PiggyBank's functions, by their class names."""
