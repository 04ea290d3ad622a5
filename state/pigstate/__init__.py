"""Durable state for batch-tagged frames: stores, the journal, windows of panes, and views."""

BATCH = "batch"
"""The column that holds each row's batch number."""

WEIGHT = "weight"
"""The column that says whether a changed row arrived (1) or left (-1)."""

ROWS = "rows"
"""The column that counts a key's rows. A key with none is not in a view."""

FOREVER = 1 << 56
"""More batches than any job has."""
