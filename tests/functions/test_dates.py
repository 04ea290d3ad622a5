from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pigstream import PigstreamError
from pigstream.functions import date_patterns
from pigstream.functions.casts import from_text, to_column, to_values
from pigstream.functions.casts.printing import to_text
from pigstream.functions.date_arithmetic import add, months_between
from pigstream.model.types import Atom

x = pl.col("x")
quick = settings(max_examples=15)
zones = st.sampled_from(
    [UTC, timezone(timedelta(hours=-9.5)), ZoneInfo("Europe/Paris"), ZoneInfo("Australia/Sydney")]
)
moments = st.builds(
    lambda seconds, zone: datetime.fromtimestamp(seconds, zone), st.integers(0, 2**31), zones
)


def evaluate(values, expression):
    return to_column(values, Atom.DATETIME)[0].to_frame("x").select(expression).to_series()


def texts(values):
    return [value and value.isoformat(timespec="milliseconds") for value in values]


@quick
@given(st.lists(st.none() | moments))
def test_printed_datetimes_read_back_with_their_offsets(values):
    printed = to_text(x, Atom.DATETIME)
    assert evaluate(values, printed.str.replace("Z", "+00:00")).to_list() == texts(values)
    back = evaluate(values, from_text(printed, Atom.DATETIME))
    assert texts(to_values(back, Atom.DATETIME)) == texts(values)


@pytest.mark.parametrize(
    "pattern", ["yyyyMMddHHmmssZ", "EEE, d MMM yyyy h:m:s a ZZ", "xxxx-'W'w-e k:mm:ss.S Z"]
)
@quick
@given(values=st.lists(moments))
def test_a_pattern_reads_what_it_wrote(pattern, values):
    back = date_patterns.read(date_patterns.write(x, pattern), pattern, 0, keep_offset=True)
    assert texts(to_values(evaluate(values, back), Atom.DATETIME)) == texts(values)


@quick
@given(st.lists(moments), st.integers(1, 400), st.integers(0, 50))
def test_days_follow_the_calendar_and_hours_do_not(values, days, hours):
    later = evaluate(values, add(x, pl.lit(f"P{days}DT{hours}H"), 1))
    expected = [
        ((v + timedelta(days)).astimezone(UTC) + timedelta(hours=hours)).astimezone(v.tzinfo)
        for v in values
    ]
    assert texts(to_values(later, Atom.DATETIME)) == texts(expected)


@quick
@given(st.lists(moments), st.integers(0, 300))
def test_months_between_counts_the_months_added(values, months):
    counted = evaluate(values, months_between(add(x, pl.lit(f"P{months}MT2H"), 1), x))
    assert counted.to_list() == [months] * len(values)


def test_text_without_an_offset_is_in_the_hosts_zone(work, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    work.write("in", "2024-01-01\n")
    work.run("""
        a = LOAD 'in' AS (t:datetime);
        b = FOREACH a GENERATE t, ToDate(0L);
        STORE b INTO 'out';""")
    assert work.lines() == ["2024-01-01T00:00:00.000+09:00\t1970-01-01T09:00:00.000+09:00"]


@pytest.mark.parametrize(
    ("call", "said"),
    [
        ("ToDate(t, 'yyyy-MM-ddTHH')", "cannot read T in the date pattern"),
        ("ToDate(t, 'yyyy', 'Mars/Olympus')", "'Mars/Olympus' is not a time zone"),
        (f"ToDate(t, '{'y' * 201}')", "from 1 to 200 characters"),
        ("ToDate(t, 'dd/MM/yyyy')", "cannot read '2024-01-01' as 'dd/MM/yyyy'"),
        ("ToString(ToDate(t), CONCAT(t, 'q'))", "cannot use the pattern '2024-01-01q'"),
        ("AddDuration(ToDate(t), 'P9999999999Y')", "cannot use 'P9999999999Y'"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_argument_is_named(work, call, said):
    work.write("in", "2024-01-01\n")
    with pytest.raises(PigstreamError, match=said):
        work.run(f"a = LOAD 'in' AS (t:chararray); b = FOREACH a GENERATE {call}; DUMP b;")


def test_a_stream_keeps_zones_and_scales_and_rejects_bad_dates(work):
    work.write("in/1", [("2024-01-01T00:00+02:00", "1.50"), ("soon", "1")])
    work.write("in/2", [("2024-01-01T00:00Z", "2")])
    work.run(
        """
        rows = LOAD 'in' USING FileStream() AS (text:chararray, price:bigdecimal);
        dated = FOREACH rows GENERATE ToDate(text) AS t, price;
        STORE dated INTO 'seen' USING WindowStore();
        recent = LOAD 'seen,-1,0' USING WindowStore();
        totals = FOREACH (GROUP recent ALL) GENERATE MIN(recent.t), SUM(recent.price);
        STORE totals INTO 'out';
        """,
        name="job",
    )
    assert work.lines() == [
        "2024-01-01T00:00:00.000+02:00\t1.50",
        "2024-01-01T00:00:00.000+02:00\t3.50",
        "2024-01-01T00:00:00.000Z\t2",
    ]
    (rejected,) = work.rejects()
    assert "cannot read 'soon'" in rejected["reason"]
