import io
import json
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import openpyxl
import pandas as pd
import psutil
import pytest
from conftest import ROOT, SCHOOL, SMALL_BLUEPRINT, SMALL_MODEL, SMALL_POOL, command
from serving import Service

import assembler

pytestmark = pytest.mark.xdist_group("service")
FILES = {"pool.csv": SMALL_POOL, "model.toml": SMALL_MODEL}
SMALL = (SMALL_BLUEPRINT, FILES)
LONG = (
    SCHOOL.read_text().replace("../../models/", ""),
    {path.name: path.read_bytes() for path in [*SCHOOL.parent.glob("*.csv"), ROOT / "models" / "school_maths.toml"]},
)
ENDLESS = {"settings": {"forms": 3}, "time_limit": 300}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("data"), "--max-upload-mb", 1, "--workers", 2) as running:
        yield running


def until_solving(service, run):
    while not (found := service.client.get(f"/api/runs/{run}?wait=0.1").json())["progress"]:
        assert found["state"] in ("queued", "running")


def test_a_run_gives_the_functions_result_and_its_files(service, small):
    run = service.finished(service.start(*SMALL, seed=2, set=["length=3"]))
    expected = assembler.assemble(small(), seed=2, settings={"length": 3})
    assert run["result"]["forms"][0]["items"] == expected.forms[0].items
    assert run["result"]["objective"] == expected.objective and run["id"] in service.client.get("/api/runs").text
    files = {name: service.client.get(f"/api/runs/{run['id']}/files/{name}").content for name in run["files"]}
    assert pd.read_csv(io.BytesIO(files["forms.csv"]))["id"].tolist() == expected.forms[0].items
    assert (
        "Form 1" in openpyxl.load_workbook(io.BytesIO(files["report.xlsx"])).sheetnames
        and b"<svg" in files["report.html"]
    )
    assert service.client.delete(f"/api/runs/{run['id']}").status_code == 204
    assert service.client.get(f"/api/runs/{run['id']}").status_code == 404


def test_every_command_runs_and_has_a_report(service, small):
    data = assembler.simulate(small(), 400).to_csv()
    result = assembler.assemble(small()).to_json()
    jobs = [
        (*SMALL, "evaluate", {"items": "I1,I3"}, "forms"),
        (*SMALL, "swap", {"items": ["I1", "I3"], "replace": "I3"}, "candidates"),
        (*SMALL, "sweep", {"vary": ["length=1,2"]}, "runs"),
        (*SMALL, "why", {"item": "I5"}, "cost"),
        (*SMALL, "bank", {}, "capacity"),
        (*SMALL, "check", {"items": "I1,I2,I3,I4,I5"}, "simulated"),
        (SMALL_BLUEPRINT, FILES | {"responses.csv": data}, "score", {}, "examinees"),
        (None, {"a.json": result, "b.json": result}, "compare", {"first": "a.json", "second": "b.json"}, "objective"),
        (None, {"x.csv": data}, "detect", {}, "dimensions"),
        (None, {"responses.csv": data, "q.csv": SMALL_POOL}, "calibrate", {"no_priors": True}, "log_likelihood"),
        (None, {"result.json": result}, "export", {}, "files"),
    ]
    runs = [service.start(*request, **options) for *request, options, _ in jobs]
    for run, (*_, field) in zip(map(service.finished, runs), jobs, strict=True):
        assert run["state"] == "done" and run["result"][field], run["error"]
        assert all(service.client.get(f"/api/runs/{run['id']}/files/{name}").is_success for name in run["files"])


def test_only_uploaded_files_can_be_named(service, small):
    secret = small().with_name("pool.csv")
    for name in (secret, f"../../../../../../../..{secret}", "../pool.csv", secret.parent, "../../runs.sqlite"):
        requests = [
            service.post(SMALL_BLUEPRINT.replace("pool.csv", str(name)), FILES),
            service.post(SMALL_BLUEPRINT + f"history = {{last = '{name}'}}", FILES),
            service.post(*SMALL, settings={"attributes": str(name)}),
            service.post(*SMALL, start_from=str(name)),
        ]
        assert [(each.status_code, "no such file was uploaded" in each.text) for each in requests] == [(400, True)] * 4
        assert service.post(SMALL_BLUEPRINT, FILES | {str(name): "x"}).status_code == 400
    for option in ("out", "scheduler"):
        assert f"no option '{option}'" in service.post(*SMALL, "sweep", **{option: str(secret)}).text
    structure = {"structure.responses": [str(secret)], "length": [2, 3]}
    assert "no such file was uploaded" in service.finished(service.start(*SMALL, "sweep", vary=structure))["error"]
    late = service.finished(service.start(*SMALL, "sweep", vary={"pool": [str(secret)]}))
    assert late["state"] == "failed" and "no such file was uploaded" in late["error"]


def test_bad_input_foreign_sites_and_large_uploads_are_refused(service):
    faulty = service.post(SMALL_BLUEPRINT, FILES | {"pool.csv": SMALL_POOL.replace("0.12", "12")})
    assert faulty.status_code == 400 and "pool.csv, row 3 (I2), column 'guess'" in faulty.json()["detail"]
    assert service.post(*SMALL, headers={"Origin": "http://other.example"}).status_code == 403
    assert service.post(*SMALL, headers={"Origin": service.url}).status_code == 202
    assert service.client.get("/api/runs", headers={"Host": "other.example"}).status_code == 400
    assert service.post(SMALL_BLUEPRINT, {"pool.csv": "x" * 1_100_000}).status_code == 413
    head = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'
    chunks = iter([head, *[b"x" * 100_000] * 11])
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert service.client.post("/api/runs", content=chunks, headers=headers).status_code == 413


def test_the_editor_keeps_comments(service):
    text = (
        SMALL_BLUEPRINT
        + "[reuse]\nmax_uses = 1  # one\n[[rule]]\ncount = true\nmax = inf\n[[rule]]\nsum = 'time'  # two\n"
    )

    def inspected(text, settings):
        files = [("files", file) for file in FILES.items()]
        return service.client.post(
            "/api/inspect", files=files, data={"blueprint": text, "settings": json.dumps(settings)}
        ).json()

    found = inspected(text, {"reuse.max_uses": 2})
    found = inspected(found["toml"], {"rule": [*found["data"]["rule"], {"name": "new", "count": "domain == 'y'"}]})
    found = inspected(found["toml"], {"rule": found["data"]["rule"][1:]})
    assert found["matches"] == {"rule 2": 5, "new": 3} and found["data"]["reuse"] == {"max_uses": 2}
    assert "# one" in found["toml"] and "# two" in found["toml"]
    assert "reuse" in inspected(SMALL_BLUEPRINT + "reuse = 3", {"reuse.max_uses": 2})["error"]


def test_cancel_ends_the_solver(service):
    run = service.start(*LONG, **ENDLESS)
    until_solving(service, run)
    worker = service.solver_of(run)
    assert service.client.post(f"/api/runs/{run}/cancel").json()["state"] == "cancelled"
    assert psutil.wait_procs([worker], 30)[1] == [] and service.result(*SMALL)["valid"]


def test_a_run_that_waits_behind_a_cancelled_one_finishes(tmp_path):
    with Service(tmp_path, "--workers", 1) as service:
        for _ in range(2):
            doomed, waiting = service.start(*LONG, **ENDLESS), service.start(*SMALL)
            until_solving(service, doomed)
            service.client.post(f"/api/runs/{doomed}/cancel")
            assert service.finished(waiting)["state"] == "done"


def test_a_crashed_worker_fails_only_its_own_run(service):
    doomed, other = service.start(*LONG, **ENDLESS), service.start(*LONG, method="greedy")
    until_solving(service, doomed)
    service.solver_of(doomed).kill()
    assert (service.finished(doomed)["state"], service.finished(other)["state"]) == ("failed", "done")
    for idle in service.workers():
        idle.kill()
    time.sleep(0.5)
    assert [service.result(*SMALL)["valid"] for _ in range(3)] == [True] * 3


def test_a_restart_after_kill_9_finishes_every_run(tmp_path):
    with Service(tmp_path, "--workers", 1, "--max-queue", 2) as first:
        early = first.finished(first.start(*SMALL))
        runs = [first.start(*LONG, time_limit=4)]
        until_solving(first, runs[0])
        runs += [first.start(*SMALL), first.start(*SMALL)]
        assert first.post(*SMALL).status_code == 429
        assert "another --data" in command("serve", "--port", "0", "--data", tmp_path).stderr
    with Service(tmp_path, "--workers", 1) as second:
        assert [second.finished(run)["state"] for run in runs] == ["done"] * 3
        assert second.finished(early["id"]) == early
    with sqlite3.connect(tmp_path / "runs.sqlite") as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)


def test_a_token_and_the_limit_on_time(tmp_path):
    refused = command("serve", "--host", "0.0.0.0", "--port", "0", "--data", tmp_path)
    assert refused.returncode == 2 and "ASSEMBLER_TOKEN" in refused.stderr
    with Service(tmp_path, "--token", "a" * 16, "--workers", 1, "--max-seconds", 6) as service:
        assert service.client.get("/api/runs").status_code == 401
        assert service.post(*SMALL, headers={"Authorization": "Bearer wrong"}).status_code == 401
        service.client.headers["Authorization"] = "Bearer " + "a" * 16
        assert "limit of 6 s" in service.finished(service.start(*LONG, "sweep", vary={"length": [24] * 40}))["error"]


def test_the_limit_on_memory(tmp_path):
    with Service(tmp_path, "--workers", 1, "--max-memory-mb", 500) as service:
        run = service.start(
            *LONG, "check", items=[f"M{at:03}" for at in range(1, 231)], settings={"structure.examinees": 200_000}
        )
        assert "limit of 500 MB" in service.finished(run)["error"]


def test_schemathesis_finds_no_server_error(service, tmp_path):
    line = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json", "--seed", "1"]
    line += ["--checks", "not_a_server_error", "--max-examples", "30", "--phases", "coverage,fuzzing"]
    done = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout


def test_a_cluster_gives_the_same_answers(small):
    from distributed import LocalCluster

    blueprint, data = small(), assembler.simulate(small(), 300)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        sweeps = [
            assembler.sweep(SCHOOL, {"length": [14, 18]}, method="greedy", seed=3, scheduler=address).runs
            + assembler.sweep(blueprint, "length=1..3", scheduler=address).runs
            for address in (None, cluster.scheduler_address)
        ]
        assert assembler.detect(data, scheduler=cluster.scheduler_address) == assembler.detect(data)
    assert [run.forms for run in sweeps[0]] == [run.forms for run in sweeps[1]]
