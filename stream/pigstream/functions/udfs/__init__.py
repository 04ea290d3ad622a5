"""Users' Python code: loading it, calling it, and what it may declare about itself."""
