"""Three Kafka-to-Kafka jobs: their input, and the rows they must write.

Every job reads record timestamps and writes JSON {"w": window end in epoch seconds, "k", "n"}.
  ads    JSON events; views per ad in tumbling 10 s windows (the Yahoo benchmark, without its join)
  words  lines of 8 words from 100,000; count per word in tumbling 10 s windows
  trend  queries of 3 words from 1,000,000; each second, the words seen at least 3 times and
         over 10 times as often as in an average second of the 300 before
"""

import numpy as np
import polars as pl

PARTITIONS = 4
START_MS = 1_700_000_000_000
PER_SECOND = {"ads": 100_000, "words": 100_000, "trend": 10_000}


def generate(job: str, count: int, seed: int, per_second: int | None = None) -> pl.DataFrame:
    """Records as (t, value)."""
    rng = np.random.default_rng(seed)

    def names(size: int, width: int) -> pl.Series:
        return pl.Series([rng.bytes(width // 2).hex() for _ in range(size)])

    def pick(values: pl.Series) -> pl.Series:
        return values.gather(rng.integers(len(values), size=count))

    t = START_MS + np.arange(count) * 1000 // (per_second or PER_SECOND[job])
    if job == "ads":
        ids = names(100_000, 32)
        events = pl.DataFrame(
            {
                "user_id": pick(ids),
                "page_id": pick(ids),
                "ad_id": pick(ids[:1000]),
                "ad_type": pick(pl.Series(["banner", "modal", "search", "mail", "mobile"])),
                "event_type": pick(pl.Series(["view", "click", "purchase"])),
                "event_time": t,
            }
        ).with_columns(ip_address=pl.lit("192.0.2.1"))
        value = events.select(pl.struct(pl.all()).struct.json_encode()).to_series()
    else:
        size, width = (100_000, 8) if job == "words" else (1_000_000, 3)
        vocabulary = names(size, 10)
        zipf = (
            vocabulary.gather((size ** rng.random(count)).astype(int) - 1) for _ in range(width)
        )
        value = pl.select(pl.concat_str(list(zipf), separator=" ")).to_series()
    return pl.DataFrame({"t": t, "value": value})


def partial_counts(job: str, records: pl.DataFrame) -> pl.DataFrame:
    """Counts per (w, k) in some of the records."""
    return count_lines(job, records["t"], records["value"].str.join("\n").item().encode())


def count_lines(job: str, t: pl.Series, lines: bytes) -> pl.DataFrame:
    if job == "ads":
        fields = pl.read_ndjson(lines, schema={"ad_id": pl.String, "event_type": pl.String})
        keys = fields.with_columns(t=t).lazy().filter(event_type="view").select("t", k="ad_id")
    else:
        fields = pl.read_csv(lines, has_header=False, schema={"line": pl.String}, quote_char=None)
        keys = fields.lazy().select(t=t, k=pl.col("line").str.split(" ")).explode("k")
    seconds = 1 if job == "trend" else 10
    end = (pl.col("t") // (seconds * 1000) + 1) * seconds
    return (
        keys.group_by(end.alias("w"), "k")
        .agg(n=pl.len().cast(pl.Int64))
        .collect(engine="streaming")
    )


def finish(job: str, partials: pl.DataFrame, window: int = 300) -> pl.DataFrame:
    counts = partials.lazy().group_by("w", "k").agg(pl.sum("n")).collect(engine="streaming")
    if job != "trend":
        return counts
    sums = counts.sort("w").with_columns(total=pl.col("n").cum_sum().over("k"))
    retired = sums.select("k", w=pl.col("w") + window + 1, retired="total")
    before = pl.col("total") - pl.col("n") - pl.col("retired").fill_null(0)
    return (
        sums.filter(pl.col("n") >= 3)
        .join_asof(retired, on="w", by="k", check_sortedness=False)
        .filter(pl.col("n") * 30 > before)
        .select("w", "k", "n")
    )


def expected(job: str, records: pl.DataFrame, window: int = 300) -> pl.DataFrame:
    partials = [partial_counts(job, part) for part in records.iter_slices(1_000_000)]
    return finish(job, pl.concat(partials), window).sort("w", "k")
