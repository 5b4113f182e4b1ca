"""Feeds a parser damaged input: `python benchmarks/fuzzing.py tables|conditions|toml|others [SECONDS]`. Needs atheris.

Anything but an InputError is a fault. Each new one is printed with its input, and the run goes on.
"""

import random
import re
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["assembler"]):
    import assembler
    from assembler.blueprint.conditions import matches
    from assembler.files import forms, qti, r_fits, responses, tables, text
    from assembler.workflows.loading import Changes, load

POOL = """id,abilities,guess,slip,gate,probs,a,b,time,stimulus,enemies
I1,A,0.1,0.1,or,,1,0,30,S,I2
I2,A;B,,,,.1|.9;.2|.8;.3|.7;.9|.1,1.2,1,40,S,
I3,B,0.2,0.2,,,0.8,-1,,,
"""
MODEL = (
    '[abilities.A]\nprobs = [0.6]\n[abilities.B]\nstates = ["n", "y"]\nparents = ["A"]\nprobs = [[0.3, 0.7], [0, 1]]\n'
)
BLUEPRINT = """pool = "pool.csv"
model = "model.toml"
length = [1, 2]
forms = 2
order = ["time"]
columns = {fill = {time = 0}, attributes = []}
objective = {kind = "target", theta = [0, 1], target = [1, 2], weights = [1, 2]}
population = {mean = 0, sd = 1, correlation = [[1]]}
rule = [{name = "r", count = "time > 3", min = 1, per = "stimulus", forms = [1], max_difference = 1, weight = 2}]
reuse = {max_uses = 2, min_shared = 1, anchors = "id == 'I1'"}
sequence = {max_run = {time = 1}, spread = "time < 35", near = {column = "time", within = 2}}
relax = [{name = "r", max = 3}]
form.2.length = 1
"""
CONSTRAINTS = """CONSTRAINT_ID,TYPE,WHAT,CONDITION,LB,UB,ONOFF
C1,Number,Item,,1,2,
C2,Sum,Item,"a, b == 1",0,9,
C3,Order,Item,a,,,OFF
"""
WORDS = """0 -1 1e400 nan inf 99999999999999999999 0.5 true "" "x" [] {} [[1]] {a=1}""".split()
WORDS += r""", ; | : = \ " ' ( ) # NA id é ٣ ² . """.split()


def file(data, name="input.csv"):
    Path(name).write_bytes(data)
    return name


def compiled(blueprint, **changes):
    case = load(blueprint, changes=Changes.of(**changes))
    if case.forms < 100:
        case.rows(), case.objective(case.forms, 0), case.population


def pool(data):
    case = load({"pool": file(data), "objective": {"kind": "none"}})
    case.rows(), case.pool.passage_attributes, case.irt and case.irt.information(case.irt.points([0]))


def item_xml(data):
    Path("items").mkdir(exist_ok=True)
    file(data, "items/I1.xml"), qti.read_items(Path("items"), {"I1": "I1"})


TARGETS = {
    "tables": [
        (POOL, pool),
        ("ID;MODEL;PAR1;PAR2;PAR3\nA;3PL;1,2;0;0,2\nB;GR;1;-1;1\nTotal;;;;\n", pool),
        ("Title\n\n,a1,a2,d,d1,d2,g,ak0,ak1\nA,1,0,1,,,.2,,\nB,1,1,,1,0,,0,1\n", pool),
        ("A,B,probability\n0,0,.5\n1,2,.5\n", lambda data: assembler.read_model(file(data))),
    ],
    "conditions": [
        (text, lambda data: matches(data.decode(errors="replace"), TABLE))
        for text in (
            "time %in% c(1:3, 'a') & !is.na(`gate`) | 1 < a <= b",
            "id not in ['I1', \"I2\"] and (true or stimulus != 3L)",
        )
    ],
    "toml": [
        (BLUEPRINT, lambda data: compiled(file(data, "input.toml"))),
        (MODEL, lambda data: assembler.read_model(file(data, "input.toml"))),
        (
            "rule.r.min=0\nreuse.1.max_uses=3\nform.1.objective.theta=[1,2]\nrelax.2={name='r',drop=true}\ncolumns.b=a",
            lambda data: compiled("blueprint.toml", settings=data.decode(errors="replace").split("\n")),
        ),
    ],
    "others": [
        (CONSTRAINTS, lambda data: compiled({"pool": "pool.csv", "constraints": file(data)})),
        ("id,I1,I2,w\np,1,NA,2\nq,0,9,1\n", lambda data: responses.read_responses(file(data), None, ["9"], ["w"])),
        ("form,position,id\n1,1,I1\n2,1,I2\n", lambda data: forms.read_forms(file(data))),
        (
            "item,nessskill,skillcomb,prob\nI1,A,A0,.1\nI1,A,A1,.9\nI2,A-B,A00,.1\nI2,A-B,A11,.9\n"
            "I2,A-B,A01,.2\nI2,A-B,A10,.3\nI3,B,A0,.1\nI3,B,A1,1\n",
            lambda data: r_fits.read_estimates(file(data), ITEMS, ["A", "B"], None),
        ),
        (
            ",type,guess,slip,00,11\nI1,DINA,0,0,0,1\nI2,DINO,0,0,0,1\nI3,DINA,0,0,0,1\n",
            lambda data: r_fits.read_estimates(file(data), ITEMS, ["A", "B"], "dina"),
        ),
        ("p,class.prob\n00,.5\n11,.5\n", lambda data: r_fits.read_profiles(file(data), ["A", "B"])),
        ('<assessmentItem identifier="I1"><img src="http://x/a%20.png"/><a href="I1.xml"/></assessmentItem>', item_xml),
    ],
}
seen = set()


def one_input(data):
    try:
        CASES[data[0] % len(CASES)][1](data[1:]) if data else None
    except assembler.InputError:
        pass
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "assembler" in frame.filename]
        if (fault := (type(error).__name__, frames[-1].filename, frames[-1].lineno)) not in seen:
            seen.add(fault)
            print("FAULT", *fault, repr(str(error)[:100]), data, flush=True)


def mutated(data, most, seed):
    """Half of the time whole words change, which gets past the syntax more often than changed bytes do."""
    rng = random.Random(seed)
    if rng.random() < 0.5:
        return atheris.Mutate(data, most)
    parts = re.findall(rb"[\w.]+|.", data[1:], re.DOTALL) or [b""]
    parts[rng.randrange(len(parts))] = rng.choice([rng.choice(WORDS).encode(), rng.choice(parts), b""])
    return (data[:1] + b"".join(parts))[:most]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    CASES = TARGETS[sys.argv[1]]
    with tempfile.TemporaryDirectory() as folder, text.confined_to(Path(folder)):
        Path("corpus").mkdir()
        for name, content in {"pool.csv": POOL, "model.toml": MODEL, "blueprint.toml": BLUEPRINT}.items():
            file(content.encode(), name)
        TABLE, ITEMS = tables.read_table("pool.csv", ["id"]), assembler.read_pool("pool.csv")
        for number, (sample, read) in enumerate(CASES):
            read(sample.encode())
            file(bytes([number]) + sample.encode(), f"corpus/{number}")
        flags = [f"-max_total_time={(sys.argv[2:] or [600])[0]}", "-max_len=1500", "-timeout=30"]
        atheris.Setup([sys.argv[0], "corpus", *flags], one_input, custom_mutator=mutated)
        atheris.Fuzz()
