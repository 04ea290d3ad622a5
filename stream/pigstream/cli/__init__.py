"""The `pigstream` command."""
