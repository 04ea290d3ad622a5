import json
import random
from collections import Counter, defaultdict
from pathlib import Path

from tests.support.applications import MINUTE, costs, replay, times

SCRIPT = Path(__file__).with_name("top_ten.pig")


def made_up_sales():
    rng, sales = random.Random(1), []
    for at in times(rng, 1500, [0, 5, 20] * 100 + [5000]):
        category = rng.choice(["books", "games", "tools"])
        product = f"{category}-{rng.randrange(25)}"
        sales.append(dict(category=category, product=product, at=at, units=rng.randint(1, 3)))  # noqa: C408
    return sales


def changes(sales):
    """Each product's (batch, row) in order, where no row is a tombstone."""
    before, found = {}, defaultdict(list)
    for batch in range(sales[0]["at"] // MINUTE, sales[-1]["at"] // MINUTE + 61):
        totals, best = defaultdict(Counter), {}
        for sale in sales:
            if batch - 60 < sale["at"] // MINUTE <= batch:
                totals[sale["category"]][sale["product"]] += sale["units"]
        for category, own in totals.items():
            for product in sorted(sorted(own), key=own.get, reverse=True)[:10]:
                best[product] = {"category": category, "product": product, "units": own[product]}
        for product in {*before, *best}:
            if before.get(product) != best.get(product):
                found[product].append((batch, best.get(product)))
        before = best
    return found


def test_against_plain_python(work, monkeypatch):
    sales, found = made_up_sales(), defaultdict(list)
    output = replay(work, monkeypatch, SCRIPT, sales=sales)
    for batch, product, value in output.records("best-sellers"):
        found[product].append((batch, value and json.loads(value)))
    assert found == changes(sales)


def test_through_kafka_with_tombstones_and_a_restart(work, broker):
    sales, source, sink = made_up_sales(), broker.topic(3), broker.topic(2)
    options = ["--kafka", broker.address, "-p", f"sales={source}", "-p", f"best={sink}"]
    half = next(i for i in range(700, 1500) if sales[i]["at"] - sales[i - 1]["at"] > MINUTE)
    for part, until in ((sales[:half], "--until-caught-up"), (sales[half:], "--drain")):
        broker.send(source, [(sale["at"], json.dumps(sale)) for sale in part])
        work.command("run", SCRIPT, *options, until)

    found = defaultdict(list)
    for message in broker.messages(sink):
        found[message.key().decode()].append(message.value() and json.loads(message.value()))
    assert found == {product: [row for _, row in own] for product, own in changes(sales).items()}
    assert all(rows[-1] is None for rows in found.values())


def test_only_the_categories_that_change_are_ranked_again(work):
    assert costs(work, SCRIPT) == [
        "best reworks each group that changes, so its cost grows with those groups"
    ]
