"""Apache Pig as the judge of what a script writes.

`python -m tests.pig.oracle [NAME...]` writes again the rows beside each script in cases/.
"""

import bz2
import contextlib
import gzip
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import services

HERE = Path(__file__).resolve().parent
CASES = sorted((HERE / "cases").glob("*.pig"))
FAILS = "fails"
AVRO = ["org.apache.avro:avro-mapred:1.10.2"]  # AvroStorage needs it, and Pig does not bring it


def parameters(out):
    return {"data": str(HERE / "data"), "out": str(out)}


def outputs(out):
    """Each folder's lines, with all that Pig leaves free put in order.

    Only the rows of a folder whose name starts with `sorted` must come in Pig's order. In one
    whose name starts with `tree`, each subfolder and .pig_header is compared too.
    """
    found = {}
    for folder in sorted(Path(out).glob("[!._]*")):
        lines = _lines(folder.glob("part-*"))
        found[folder.name] = (
            lines if folder.name.startswith("sorted") else sorted(map(_sort_bags, lines))
        )
        if folder.name.startswith("tree"):
            for inner in sorted([*folder.rglob(".pig_header"), *folder.glob("*/**/")]):
                files = inner.glob("[!._]*") if inner.is_dir() else [inner]
                found[str(inner.relative_to(out))] = sorted(_lines(filter(Path.is_file, files)))
    return found


def _lines(files):
    unpack = {".gz": gzip.decompress, ".bz2": bz2.decompress}
    data = b"".join(unpack.get(file.suffix, bytes)(file.read_bytes()) for file in sorted(files))
    return data.decode(errors="surrogateescape").split("\n")[:-1]


def _sort_bags(line):
    stack = [[""]]
    for piece in re.split(r"([(){},])", line):
        if piece in ("(", "{"):
            stack[-1][-1] += piece
            stack.append([""])
        elif piece in (")", "}") and len(stack) > 1:
            parts = stack.pop()
            is_bag = piece == "}" and all(part.startswith("(") for part in parts)
            stack[-1][-1] += ",".join(sorted(parts) if is_bag else parts) + piece
        elif piece == ",":
            stack[-1].append("")
        else:
            stack[-1][-1] += piece
    return "".join(",".join(parts) for parts in stack)


@contextlib.contextmanager
def pig():
    """Yields a function from a script's path to its outputs, or to FAILS."""
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        *java, classpath = services.pig_java()
        process = subprocess.Popen(
            [
                *java,
                f"{classpath}:{services.jars(AVRO, excluded=['*:*'])}/*",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                HERE / "RunScripts.java",
            ],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        )

        def run(script, out=Path(folder, "out")):
            shutil.rmtree(out, ignore_errors=True)
            arguments = [
                "-Dmapreduce.client.completion.pollinterval=20",
                "-Dpig.jobcontrol.sleep=20",
            ]
            arguments += ["-x", "local", "-F"]
            for name, value in parameters(out).items():
                arguments += ["-p", f"{name}={value}"]
            start = Path(log.name).stat().st_size
            print(*arguments, script, sep="\t", file=process.stdin, flush=True)
            code = int(process.stdout.readline())
            said = Path(log.name).read_bytes()[start:].decode(errors="replace")
            run.errors = re.findall(r"^.*(?:ERROR|Exception).*", said, re.MULTILINE)
            return FAILS if code else outputs(out)

        try:
            yield run
        finally:
            process.kill()
            process.wait()


def expected(script):
    return json.loads(script.with_suffix(".json").read_text())


if __name__ == "__main__":
    with pig() as run:
        for script in CASES:
            if not sys.argv[1:] or script.stem in sys.argv[1:]:
                result = run(script)
                if (result == FAILS) != script.stem.startswith("fails_"):
                    print(script.name, "is misnamed", *run.errors[:3], sep="\n  ")
                text = json.dumps(result, indent=0, ensure_ascii=False) + "\n"
                script.with_suffix(".json").write_text(text, errors="backslashreplace")
