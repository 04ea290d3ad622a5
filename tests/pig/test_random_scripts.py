import pytest

import pigstream
from tests.pig import oracle
from tests.pig.random_scripts import Author


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_we_write_what_live_pig_writes(work, pig, seed):
    script = work.write("job.pig", Author(seed, work.folder).script())
    expected = pig(script)
    assert expected != oracle.FAILS, pig.errors
    pigstream.run(script, params=oracle.parameters(work.folder / "out"))
    assert oracle.outputs(work.folder / "out") == expected, script.read_text()
