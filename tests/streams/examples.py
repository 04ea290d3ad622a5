"""Short scripts over a stream `a`, whose relation `out` is noted batch by batch."""

from collections import defaultdict

from pigstream.api import compile_script
from pigstream.api.stored import open_job
from pigstream.plan.costs import notes
from tests.support.captured import Captured

FIELDS = "k:chararray, v:int"
WINDOW = "STORE a INTO 'w' USING WindowStore(); w = LOAD 'w,{}' USING WindowStore();"


class Examples:
    """A row is its time in seconds, which is also its batch, and then its fields."""

    def __init__(self, work, monkeypatch, restarts=False):
        self.work, self.output, self._restarts = work, Captured(monkeypatch), restarts

    def script(self, body, fields=FIELDS, sink=""):
        load = f"a = LOAD 'in' USING FileStream('time=t') AS (t:long, {fields});"
        return f"{load}\n{body}\nSTORE out INTO 'out' USING KafkaStorage({sink});"

    def run(self, body, rows, **options):
        """Each batch's values, sorted. With restarts, the job is run again for each batch."""
        script, batches = self.script(body, **options), defaultdict(list)
        for time, *fields in rows:
            batches[int(time // 1) * self._restarts].append((round(time * 1000), *fields))
        for number, batch in enumerate(sorted(batches)):
            self.work.write(f"in/{number:04}", batches[batch])
            if self._restarts:
                self.work.run(script, name="job", until_caught_up=True)
        self.counts = self.work.run(script, name="job")
        return self.written()

    def written(self, topic="out"):
        found = defaultdict(list)
        for batch, key, value in self.output.records(topic):
            found[batch].append(f"{key} gone" if value is None else value)
        return {batch: sorted(values) for batch, values in found.items()}

    def notes(self, body, **options):
        program = compile_script(self.work.write("job.pig", self.script(body, **options)))
        return [note.partition("job.pig:")[2] for note in notes(program.topology.plan)]

    def stored(self):
        """The rows and the blobs that the last commit names."""
        with open_job("job") as journal:
            blobs = [blob for series in journal.series() for blob in journal.blobs(series)]
        return sum(blob.rows for blob in blobs), len(blobs)

    def columns(self):
        """Of all the blobs."""
        with open_job("job") as journal:
            blobs = (blob for series in journal.series() for blob in journal.blobs(series))
            return {column for frame in journal.load_all(blobs) for column in frame.columns}


def each(batches, *values):
    return {batch: list(values) for batch in batches}
