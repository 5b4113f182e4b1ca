"""Input past each limit, as a whole process under a cap of 1 GB: `python benchmarks/refusals.py`."""

import tempfile
import zipfile
from contextlib import chdir
from pathlib import Path

from common import header, measured_command, row

POOL = "id,abilities,guess,slip\nI1,A,0.1,0.1\nI2,A,0.2,0.2\n"
PLAIN = 'pool = "pool.csv"\nlength = 1\n'
NONE = PLAIN + 'objective.kind = "none"\n'
ASSEMBLE = ["assemble", "blueprint.toml"]
CALIBRATE = ["calibrate", "x.csv", "--items", "pool.csv", "--kind", "gdina"]


def names(count, letter="I", joint=","):
    return joint.join(f"{letter}{at}" for at in range(count))


def ids(count):
    return "id\n" + names(count, joint="\n")


def answers(items, people=60):
    return names(items) + "".join("\n" + ",".join([str(person % 2)] * items) for person in range(people))


def tapping(items, abilities):
    return "id,abilities,guess,slip\n" + "".join(f"I{at},{abilities(at)},.1,.1\n" for at in range(items))


def packed(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("sheet.xml", "w") as part:
        part.writelines([b" " * 10**6] * 401)


def sized(size):
    return lambda path: path.open("wb").truncate(size)


def cases():
    """What is too large, the command, and its files. Each is made when its turn comes."""
    yield "bytes in a table", ASSEMBLE, {"pool.csv": sized(200_000_001)}
    yield "unpacked bytes", [*ASSEMBLE, "--set", "pool=pool.xlsx"], {"pool.xlsx": packed}
    yield "bytes of TOML", ASSEMBLE, {"blueprint.toml": sized(2_000_001)}
    yield "bytes in a network", [*ASSEMBLE, "--set", "model=model.bif"], {"model.bif": sized(20_000_001)}
    yield "cells", ["detect", "x.csv"], {"x.csv": names(500) + ("\n" + ",".join("0" * 500)) * 100_001}
    yield "columns", ASSEMBLE, {"pool.csv": f"id,{names(5001)}\nI1"}
    yield "items", ASSEMBLE, {"pool.csv": tapping(200_001, lambda _: "A")}
    yield "items, ten times over", ASSEMBLE, {"pool.csv": tapping(2_000_000, lambda _: "A")}
    yield "categories", ASSEMBLE, {"pool.csv": "id,abilities,probs\nI1,A," + ";".join(["1" + "|0" * 50] * 2)}
    yield "abilities", ASSEMBLE, {"pool.csv": tapping(41, lambda at: f"A{at}")}
    profiles = f"{names(18, 'A')},probability\n" + "".join(f"{','.join(f'{at:018b}')},0\n" for at in range(200_001))
    yield "profiles", [*ASSEMBLE, "--set", "model=model.csv"], {"model.csv": profiles}
    yield "patterns of an item", ASSEMBLE, {"pool.csv": tapping(1, lambda _: names(17, "A", ";"))}
    tangled = tapping(400, lambda at: f"A{at % 40};A{(at + 1 + at // 40 * 2) % 40}")
    yield "joint states", [*ASSEMBLE, "--set", "length=400"], {"pool.csv": tangled}
    yield "forms", [*ASSEMBLE, "--set", "forms=200001"], {}
    yield "forms to balance", ASSEMBLE, {"blueprint.toml": NONE + "forms = 501\nreuse.min_uses = 1"}
    shared = NONE + "forms = 200000\nreuse.max_shared = 0"
    yield "forms x items", ASSEMBLE, {"blueprint.toml": shared, "pool.csv": ids(20_001)}
    yield "rules", ASSEMBLE, {"blueprint.toml": PLAIN + "[[rule]]\ncount = true\n" * 5001}
    yield (
        "rule entries",
        ASSEMBLE,
        {"blueprint.toml": NONE + "[[rule]]\ncount = true\n" * 4000, "pool.csv": ids(10_000)},
    )
    yield "characters", ASSEMBLE, {"blueprint.toml": PLAIN + f"[[rule]]\ncount = '{'true|' * 40_001}true'"}
    yield "nesting", ASSEMBLE, {"blueprint.toml": PLAIN + f"[[rule]]\ncount = '{'!' * 51}true'"}
    yield "nesting of TOML", ASSEMBLE, {"blueprint.toml": PLAIN + "order = " + "[" * 100_000}
    yield "runs", ["sweep", "blueprint.toml", "--vary", "length=1..501"], {}
    yield "items for DETECT", ["detect", "x.csv"], {"x.csv": answers(1001)}
    yield "items for the relaxation", ["detect", "x.csv", "--search", "relaxation"], {"x.csv": answers(401)}
    yield "items to calibrate", CALIBRATE, {"x.csv": answers(3001), "pool.csv": tapping(3001, lambda _: "A")}
    yield (
        "patterns to calibrate",
        CALIBRATE,
        {"x.csv": answers(2), "pool.csv": tapping(2, lambda _: names(9, "A", ";"))},
    )
    yield "profiles to calibrate", CALIBRATE, {"x.csv": answers(16), "pool.csv": tapping(16, lambda at: f"A{at}")}
    yield "scores x classes", CALIBRATE, {"x.csv": answers(200), "pool.csv": tapping(200, lambda at: f"A{at % 15}")}


if __name__ == "__main__":
    header("past the limit on", "s", "MB", "message")
    for what, words, files in cases():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for name, content in ({"pool.csv": POOL, "blueprint.toml": PLAIN} | files).items():
                content(Path(name)) if callable(content) else Path(name).write_text(content)
            found, seconds, megabytes = measured_command(*words, cap=2**30)
        row(what, seconds, megabytes, found.get("problem", "NOT REFUSED")[:70])
