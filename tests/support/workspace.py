"""Running scripts in a scratch folder, in this process or as the command."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pigstream
from pigstream.api.rejects import rejects

ROOT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-m", "pigstream"]


def lines_in(folder):
    """Of a STORE's part files, in order."""
    data = b"".join(part.read_bytes() for part in sorted(Path(folder).glob("part-*")))
    return data.decode(errors="surrogateescape").split("\n")[:-1]


class Workspace:
    def __init__(self, folder):
        self.folder = folder
        self._started = []

    def write(self, name, content):
        """Text, bytes, or rows to write as tab-separated lines."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).encode()
        elif not isinstance(content, bytes):
            content = "".join(f"{tab_separated(row)}\n" for row in content).encode()
        path.write_bytes(content)
        return path

    def run(self, script, **options):
        return pigstream.run(self.write("job.pig", script), **options)

    def lines(self, name="out"):
        return lines_in(self.folder / name)

    def objects(self, name="out"):
        return [json.loads(line) for line in self.lines(name)]

    def rejects(self, job="job"):
        return list(rejects(job, self.folder / ".pigstream"))

    def command(self, *arguments, status=0, timeout=120):
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=timeout
        )
        assert "Traceback" not in done.stderr and "a bug in" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    def start(self, *arguments):
        """The command, in the background. Its stderr goes to `process.log`."""
        log = self.folder / f"stderr-{len(self._started)}"
        with log.open("w") as stderr:
            process = subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=stderr)
        process.log = log
        self._started.append(process)
        return process

    def kill_all(self):
        for process in self._started:
            process.kill()
            process.wait()


def tab_separated(row):
    return "\t".join("" if value is None else str(value) for value in row)
