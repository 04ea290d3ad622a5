"""Seeded tables in the shapes that PigMix describes: page views, users, and wide rows."""

from pathlib import Path

import numpy as np
import polars as pl

SLICE = 500_000


def generate(folder: Path, rows: int):
    rng = np.random.default_rng(1)

    def words(count, length):
        letters = rng.integers(ord("a"), ord("z") + 1, (count, length), np.uint8)
        return pl.Series(letters.view(f"S{length}").ravel()).cast(pl.String)

    def zipf(values, count, nulls=0.0):
        picked = values.gather((len(values) ** rng.random(count)).astype(int) - 1)
        return picked.scatter(np.flatnonzero(rng.random(count) < nulls), None)

    def write(name, frame):
        with (folder / name).open("ab") as file:
            frame.write_csv(file, include_header=False, separator="\t", quote_style="never")

    names, terms, tags = (
        words(rows // 6, 20).unique(maintain_order=True),
        words(rows // 5, 10),
        words(1000, 6),
    )
    people = pl.DataFrame({"name": names}).with_columns(
        phone=zipf(words(len(names), 10), len(names), 0.2),
        address=zipf(words(len(names), 20), len(names), 0.2),
        city=zipf(tags, len(names), 0.2),
        state=zipf(words(50, 2), len(names), 0.2),
        zip=rng.integers(10_000, 99_999, len(names)),
    )
    users = people.sample(fraction=0.9, seed=1, shuffle=True)
    write("users", users)
    write("users_sorted", users.sort("name"))
    write("power_users", people.sample(500, seed=2))
    wide = {f"c{i}": rng.integers(0, 10_000, rows // 100) for i in range(500)}
    write("wide_rows", pl.DataFrame({"name": zipf(names, rows // 100), **wide}))

    views = []
    for start in range(0, rows, SLICE):
        count = min(SLICE, rows - start)
        a, b, c, d, e = (zipf(tags, count) for _ in range(5))
        link = pl.format("([a#{},b#{}])", c, d)
        second = (
            pl.when(rng.random(count) < 0.5).then(pl.format(",([b#{}])", e)).otherwise(pl.lit(""))
        )
        view = pl.select(
            user=zipf(names, count, 0.07),
            action=pl.Series(rng.integers(1, 3, count)),
            timespent=zipf(pl.Series(range(1, 21)), count),
            query_term=zipf(terms, count, 0.2),
            ip_addr=zipf(pl.Series(range(1, 1_000_000)), count),
            timestamp=pl.Series(rng.integers(0, 86_400, count)),
            # Quarters add up exactly in any order, so that sums can be compared as text.
            revenue=zipf(pl.Series(np.arange(1, 4000) / 4), count, 0.05),
            page_info=pl.format("[a#{},b#{}]", a, b),
            page_links=pl.concat_str(pl.lit("{"), link, second, pl.lit("}")),
        )
        write("page_views", view)
        keys = view.select(pl.nth(0, 1, 2, 3))
        write(
            "wide_keys",
            pl.concat([keys.rename(lambda n, i=i: f"{n}{i}") for i in range(3)], how="horizontal"),
        )
        views.append(view)
    write("page_views_sorted", pl.concat(views).drop_nulls("user").sort("user"))
