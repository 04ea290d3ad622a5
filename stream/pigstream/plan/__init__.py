"""The typed plan: its nodes, the binder that builds it, and the rules that rewrite it."""
