"""A job from one new topic to another."""

import time

OLD = 1_700_000_000_000
COPY = """
    a = LOAD '$source' USING KafkaLoader($load) AS (text:chararray);
    b = FOREACH a GENERATE BATCH_ID() - 1700000000L AS batch, text;
    STORE b INTO '$sink' USING KafkaStorage($store);
"""


WINDOW = """
    a = LOAD '$source' USING KafkaLoader('idle=never') AS (text:chararray);
    STORE a INTO 'w' USING WindowStore();
    w = LOAD 'w,-2,0' USING WindowStore();
    b = FOREACH (GROUP w BY text) GENERATE BATCH_ID() - 1700000000L AS batch, group;
    STORE b INTO '$sink' USING KafkaStorage($store);
"""


class Job:
    def __init__(self, work, broker):
        self.work, self.broker = work, broker
        self.source, self.sink = broker.topic(2), broker.topic(4)
        self.script = COPY
        self.values = {"source": self.source, "sink": self.sink, "load": "", "store": ""}

    def send(self, *records, partitions=(0,)):
        self.broker.send(self.source, records, partitions)

    def catch_up(self, **options):
        options = {"until_caught_up": True, "kafka": self.broker.address, **options}
        return self.work.run(self.script, params=self.values, **options)

    def arguments(self):
        """As in Pig, -p would take the quotes off an option."""
        values = (f"-p{name}={value}" for name, value in self.values.items())
        script = self.script.replace("$load", self.values["load"])
        return [
            "run",
            self.work.write("job.pig", script),
            "--kafka",
            self.broker.address,
            *values,
        ]

    def start(self, *more):
        return self.work.start(*self.arguments(), *more)

    def rows(self):
        return [line.split("\t") for line in self.broker.lines(self.sink)]

    def texts(self):
        return sorted(text for _, text in self.rows())


def now():
    return int(time.time() * 1000)
