import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
SCHOOL = ROOT / "item_pools" / "school_maths" / "blueprint.toml"

SMALL_POOL = """id,abilities,guess,slip,domain,time
I1,A,0.1,0.1,x,30
I2,A,0.12,0.1,x,40
I3,B,0.2,0.2,y,50
I4,A;B,0.2,0.1,y,60
I5,B,0.3,0.25,y,20
"""
SMALL_MODEL = '[abilities.A]\nprobs = [0.6]\n\n[abilities.B]\nparents = ["A"]\nprobs = [0.3, 0.7]\n'
SMALL_BLUEPRINT = 'pool = "pool.csv"\nmodel = "model.toml"\nlength = 2\n'


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the shared reference data is not beside this checkout")
    return SHARED


@pytest.fixture
def small(tmp_path):
    """Writes a five-item problem, with any of its files replaced, and gives the blueprint's path."""

    def write(extra="", pool=SMALL_POOL, model=SMALL_MODEL, blueprint=SMALL_BLUEPRINT):
        for name, text in (("pool.csv", pool), ("model.toml", model), ("blueprint.toml", blueprint + extra)):
            (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / "blueprint.toml"

    return write


def command(*words, cwd=None):
    line = [sys.executable, str(ROOT / "cli.py"), *map(str, words)]
    return subprocess.run(line, capture_output=True, text=True, cwd=cwd, timeout=280)


def answer(*words, status=0):
    done = command(*words, "--json")
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)
