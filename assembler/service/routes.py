"""The HTTP interface."""

import asyncio
import mimetypes
import time
from importlib.resources import files as package_files
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, FastAPI, File, Form, HTTPException, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.datastructures import UploadFile as AnyUpload

from assembler import __version__, limits
from assembler.errors import InputError, suggestion
from assembler.service.guard import guard, refusal
from assembler.service.requests import ANSWERS, file_name, json_object
from assembler.service.settings import MOST_FILES, OPTIONS_BYTES, Settings
from assembler.service.store import Row
from assembler.service.workers import Runner, WorkerFailed

_VETTED_BYTES = 2_000_000
_TABLES = dict.fromkeys(("assemble", "evaluate"), ["forms.csv"])
_TABLES |= dict.fromkeys(("detect", "check"), ["partition.csv", "covariances.csv"])
Blueprint = Annotated[UploadFile | str | None, File(description="The blueprint's TOML, as a file or as text.")]
Files = Annotated[list[UploadFile], File(description="The files that the blueprint or the options name.")]


class Run(BaseModel):
    id: str
    command: str
    options: dict[str, Any]
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    progress: str | None
    error: str | None
    summary: list[str]
    created: float
    started: float | None
    finished: float | None


class RunDetail(Run):
    inputs: list[str]
    files: list[str]
    result: dict[str, Any] | None = None


class Refusal(BaseModel):
    detail: Any


api = APIRouter(prefix="/api", responses={"4XX": {"model": Refusal, "description": "Refused, with the cause"}})


def _runner(request: Request) -> Runner:
    return request.app.state.runner


def _listed(row: Row) -> Row:
    parsed = {"options": msgspec.json.decode(row["options"]), "summary": msgspec.json.decode(row["summary"] or "[]")}
    return {name: row[name] for name in Run.model_fields} | parsed


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def _row(request: Request, run: str) -> Row:
    if (row := _runner(request).store.run(run)) is None:
        raise HTTPException(404, "There is no such run.")
    return row


def _outputs(request: Request, row: Row) -> list[str]:
    drawn = [*_TABLES.get(row["command"], []), "report.html", "report.xlsx"] if row["state"] == "done" else []
    return sorted({*_runner(request).store.names(row["id"], "output"), *drawn})


def _uploads(blueprint: Blueprint, files: Files) -> tuple[str | None, dict[str, bytes]]:
    limits.require(len(files), MOST_FILES, "files", "Upload only those that the run names.")
    name, contents = None, dict[str, bytes]()
    if isinstance(blueprint, AnyUpload):
        name = (blueprint.filename or "").replace("\\", "/").rpartition("/")[2]
        contents[name := file_name(name or "blueprint.toml", ())] = blueprint.file.read()
    elif blueprint:
        contents[name := "blueprint.toml"] = blueprint.encode(errors="replace")
    for upload in files:
        contents[file_name(upload.filename or "", contents)] = upload.file.read()
    return name, contents


@api.post("/runs", status_code=202, response_model=Run)
async def start_run(
    request: Request,
    blueprint: Blueprint = None,
    files: Files = [],  # noqa: B006
    command: Annotated[str, Form(description=", ".join(ANSWERS))] = "assemble",
    options: Annotated[str, Form(max_length=OPTIONS_BYTES, description="The function's arguments, as JSON.")] = "{}",
) -> Response:
    """Queue a run."""
    runner, settings = _runner(request), request.app.state.settings
    if command not in ANSWERS:
        raise InputError(f"unknown command '{command[:80]}'", suggestion(command, ANSWERS))
    given = json_object(options, "options")
    limit = given.get("time_limit", given.get("time-limit"))
    if isinstance(limit, int | float) and not 0 < limit < settings.max_seconds:
        raise InputError(f"time_limit is {limit}", f"Give more than 0 and less than {settings.max_seconds:g} s.")

    def accept() -> Row:
        name, contents = _uploads(blueprint, files)
        deep = sum(map(len, contents.values())) <= _VETTED_BYTES
        sent = contents if deep else dict.fromkeys(contents, b"")
        arguments = runner.desk.call("tasks.vet", runner.store, command, given, name, sent, deep)
        if (run := runner.store.add(command, arguments, contents, settings.max_queue)) is None:
            raise HTTPException(429, f"{settings.max_queue} runs are waiting already. Try again later.")
        runner.wake()
        return _listed(_row(request, run))

    return _json(await asyncio.to_thread(accept), 202)  # threads of its own, so that status requests never queue


@api.get("/runs", response_model=list[Run])
def list_runs(
    request: Request,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Response:
    """The runs, newest first."""
    return _json(list(map(_listed, _runner(request).store.runs(limit, offset))))


@api.get("/runs/{run}", response_model=RunDetail)
async def show_run(request: Request, run: str, wait: Annotated[float, Query(ge=0, le=60)] = 0) -> Response:
    """A run's state and, when it is done, its result. `wait` holds the answer for so many seconds, or until it ends."""
    runner, deadline = _runner(request), time.monotonic() + wait

    def detail() -> Row:
        row = _row(request, run)
        shown = _listed(row) | {"inputs": runner.store.names(run, "input"), "files": _outputs(request, row)}
        result = runner.store.file(run, "output", "result.json") if row["state"] == "done" else None
        return shown | ({"result": msgspec.Raw(result)} if result else {})

    while True:
        seen, found = runner.ended, await run_in_threadpool(detail)
        if found["state"] not in ("queued", "running") or time.monotonic() >= deadline:
            return _json(found)
        while runner.ended == seen and time.monotonic() < deadline:
            await asyncio.sleep(0.005)


@api.post("/runs/{run}/cancel", response_model=Run)
def cancel_run(request: Request, run: str) -> Response:
    """Stop a run that is queued or running."""
    _runner(request).cancel(_row(request, run)["id"])
    return _json(_listed(_row(request, run)))


@api.delete("/runs/{run}", status_code=204)
def delete_run(request: Request, run: str) -> None:
    """Stop a run, and erase it with its uploads and results."""
    _runner(request).cancel(_row(request, run)["id"])
    _runner(request).store.delete(run)


def _download(content: bytes | None, name: str) -> Response:
    if content is None:
        raise HTTPException(404, "The run has no such file.")
    return Response(content, headers={"Content-Disposition": "attachment"}, media_type=mimetypes.guess_type(name)[0])


@api.get("/runs/{run}/files/{name}", response_class=Response)
async def download_file(request: Request, run: str, name: str) -> Response:
    """One of the run's `files`."""

    def content() -> bytes | None:
        row, runner = _row(request, run), _runner(request)
        stored = runner.store.file(run, "output", name)
        if stored is None and name in _outputs(request, row):
            return runner.press.call("tasks.render", runner.store, run, row["command"], name)
        return stored

    return _download(await asyncio.to_thread(content), name)


@api.get("/runs/{run}/inputs/{name:path}", response_class=Response)
def download_input(request: Request, run: str, name: str) -> Response:
    """One of the run's `inputs`."""
    return _download(_runner(request).store.file(run, "input", name), "upload.bin")


@api.post("/inspect", response_model=dict[str, Any])
async def inspect_blueprint(
    request: Request,
    blueprint: Blueprint = None,
    files: Files = [],  # noqa: B006
    settings: Annotated[str, Form(max_length=OPTIONS_BYTES, description="Keys to change, as JSON.")] = "{}",
) -> Response:
    """The blueprint as TOML and as data, the pool's columns, and how many items each rule matches."""

    def inspected() -> Any:
        (name, contents), runner = _uploads(blueprint, files), _runner(request)
        text = contents.pop(name) if name else None
        file_name("blueprint.toml", contents)
        return runner.desk.call("editing.inspected", runner.store, text, contents, json_object(settings, "settings"))

    return _json(await asyncio.to_thread(inspected))


@api.get("/examples", response_model=dict[str, dict[str, str]])
def list_examples(request: Request) -> Response:
    """The simulated examples, each as its files."""
    return _json(_runner(request).desk.call("editing.examples"))


def create_app(settings: Settings, runner: Runner) -> FastAPI:
    app = FastAPI(title="Assembler", version=__version__, docs_url=None, redoc_url=None)  # those pages load from a CDN
    app.state.settings, app.state.runner = settings, runner
    app.include_router(api)
    app.mount("/", StaticFiles(directory=str(package_files(__package__) / "page"), html=True))
    app.add_exception_handler(InputError, lambda _, error: refusal(400, str(error)))
    app.add_exception_handler(WorkerFailed, lambda _, error: refusal(422, str(error)))
    guard(app, settings)
    return app
