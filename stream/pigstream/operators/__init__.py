"""Plan nodes as Polars queries. Nothing here reads or writes."""
