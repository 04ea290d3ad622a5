"""Some of the queries in plain Polars: `by_hand.py QUERY DATA OUT`."""

import sys
from pathlib import Path

import polars as pl

VIEWS = {
    "user": pl.String,
    "action": pl.Int32,
    "timespent": pl.Int32,
    "query_term": pl.String,
    "ip_addr": pl.Int64,
    "timestamp": pl.Int64,
    "revenue": pl.Float64,
    "page_info": pl.String,
    "page_links": pl.String,
}
USERS = dict.fromkeys(["name", "phone", "address", "city", "state", "zip"], pl.String)

QUERIES = {
    "03_join": lambda views, users: (
        views.join(users, left_on="user", right_on="name")
        .group_by("user")
        .agg(pl.when(pl.count("revenue") > 0).then(pl.sum("revenue")))
    ),
    "04_distinct_count": lambda views, users: views.group_by("user").agg(pl.n_unique("action")),
    "06_large_key": lambda views, users: views.group_by(
        "user", "query_term", "ip_addr", "timestamp"
    ).agg(pl.sum("timespent")),
}

if __name__ == "__main__":
    query, data, out = sys.argv[1:]
    tables = (
        pl.scan_csv(
            Path(data, name), has_header=False, separator="\t", quote_char=None, schema=schema
        )
        for name, schema in (("page_views", VIEWS), ("users", USERS))
    )
    QUERIES[query](*tables).sink_csv(
        Path(out, "result", "part-0"),
        include_header=False,
        separator="\t",
        quote_style="never",
        mkdir=True,
    )
