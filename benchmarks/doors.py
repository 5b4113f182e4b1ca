"""Each feature through the import, the command and HTTP: `python benchmarks/doors.py [features] [load]`.

Inputs are simulated, at the usual size and at ten times that. The warm import is the baseline for the other two.
"""

import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path

import numpy as np
import psutil
import tomlkit
from banks import diagnostic_bank, large_irt_bank
from common import header, measured_command, row, run_parts, timed
from serving import Service

import assembler

POSITIONAL = ("blueprint", "source", "responses", "result", "first", "second", "item")


def write_inputs(scale):
    blueprint, pool, model = diagnostic_bank(77, 6, 300 * scale, 18)
    irt, irt_pool = large_irt_bank(77, 1000 * scale, 41, 1)
    irt["objective"]["kind"] = "information"
    documents = {"entropy.toml": blueprint | {"pool": "pool.csv", "model": "model.toml"}, "model.toml": model}
    for name, data in (documents | {"irt.toml": irt | {"pool": "irt.csv"}}).items():
        Path(name).write_text(tomlkit.dumps(data))
    (
        pool.to_csv("pool.csv", index=False),
        irt_pool.to_csv("irt.csv", index=False),
        pool[:40].to_csv("q.csv", index=False),
    )
    assembler.simulate("q.csv", 2000 * scale, model="model.toml", out="x.csv")
    result = assembler.assemble("irt.toml")
    Path("result.json").write_text(result.to_json())
    return result.forms[0].items[0]


def jobs(item):
    """A name, the command, the files that it needs beyond those in its arguments, and the arguments."""
    irt, entropy = {"blueprint": "irt.toml"}, ["pool.csv", "model.toml"]
    yield "assemble, entropy", "assemble", entropy, {"blueprint": "entropy.toml"}
    yield "assemble, greedy", "assemble", entropy, {"blueprint": "entropy.toml", "method": "greedy"}
    yield "assemble, IRT", "assemble", ["irt.csv"], irt
    yield "assemble, 3 forms", "assemble", ["irt.csv"], irt | {"settings": "forms=3"}
    yield "a conflict", "assemble", ["irt.csv"], irt | {"settings": "length=20"}
    yield "evaluate", "evaluate", ["irt.csv"], irt | {"form": "result.json"}
    yield "swap", "swap", ["irt.csv"], irt | {"form": "result.json", "replace": item}
    yield "why", "why", ["irt.csv"], irt | {"item": item, "form": "result.json"}
    yield "sweep", "sweep", ["irt.csv"], irt | {"vary": "length=59..62"}
    yield "bank", "bank", ["irt.csv"], irt
    yield "compare", "compare", [], {"first": "result.json", "second": "result.json"}
    yield "export", "export", [], {"result": "result.json"}
    yield "check", "check", ["irt.csv"], irt | {"form": "result.json"}
    yield "detect", "detect", [], {"responses": "x.csv"}
    yield "calibrate", "calibrate", [], {"responses": "x.csv", "items": "q.csv"}
    yield "score", "score", [], {"source": "q.csv", "responses": "x.csv", "model": "model.toml"}


def through_each_door(service, command, needed, given):
    words = [given[name] for name in POSITIONAL if name in given]
    words += [
        f"--{name.replace('settings', 'set').replace('_', '-')}={value}"
        for name, value in given.items()
        if name not in POSITIONAL
    ]
    files = {name: Path(name).read_bytes() for name in [*needed, *given.values()] if Path(name).is_file()}
    _, whole, megabytes = measured_command(command, *words)
    repeats = 2 if whole < 3 else 1
    imported = timed(lambda: getattr(assembler, command)(**given), repeats)[1]
    served = timed(lambda: service.finished(service.post(None, files, command, **given).json()["id"]), repeats)
    assert served[0]["state"] == "done", served[0]["error"]
    return [f"{seconds:.2f}" for seconds in (imported, whole, served[1])] + [megabytes]


def features():
    for scale in (1, 10):
        header(f"size x {scale}", "import, s", "command, s", "HTTP, s", "command, MB")
        with tempfile.TemporaryDirectory() as folder, chdir(folder), Service("data", "--workers", 1) as service:
            for name, *job in jobs(write_inputs(scale)):
                row(name, *through_each_door(service, *job))


def load():
    """20 clients each start 10 runs and poll them, which keeps both cores solving."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Service("data") as service:
        write_inputs(1)
        request, delays = (Path("irt.toml").read_text(), {"irt.csv": Path("irt.csv").read_bytes()}), []

        def client(number):
            states = []
            for seed in range(10):
                run = service.start(*request, settings={"objective.theta": [number / 10 - seed / 10]})
                while True:
                    response, seconds = timed(lambda: service.client.get(f"/api/runs/{run}"))  # noqa: B023
                    delays.append(seconds)
                    if (state := json.loads(response.content)["state"]) not in ("queued", "running"):
                        break
                    time.sleep(0.2)
                states.append(state)
            return states

        service.result(*request), psutil.cpu_percent()
        states, seconds = timed(lambda: sum(ThreadPoolExecutor(20).map(client, range(20)), []))
        header("runs done of 200", "s", "cores busy, %", "status requests", "median, ms", "95th percentile, ms")
        row(states.count("done"), seconds, psutil.cpu_percent(), len(delays), *np.quantile(delays, [0.5, 0.95]) * 1000)
        run = service.start(*request, settings={"forms": 5}, time_limit=300)
        while not service.client.get(f"/api/runs/{run}?wait=0.2").json()["progress"]:
            pass
        time.sleep(2)
        solver = service.solver_of(run)
        header("from cancel to the solver's end, s")
        row(timed(lambda: (service.client.post(f"/api/runs/{run}/cancel"), solver.wait()))[1])


if __name__ == "__main__":
    run_parts(features=features, load=load)
