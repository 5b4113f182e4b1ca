import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import tomllib
import venv
from contextlib import suppress
from pathlib import Path

import pytest
from conftest import ROOT

import assembler
from assembler import limits

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


@pages_with("sh")
def test_commands(page, tmp_path):
    script = "".join(blocks(page, "sh")).replace("8000", free_port()).replace("8786", free_port())
    script = re.sub(r"(?m)^(.*?) +# exits (\d)$", r"status=0; \1 || status=$?; test $status = \2", script)
    waiting = r"\g<0>\nfor _ in {1..300}; do (: < /dev/tcp/127.0.0.1/\1) 2> /dev/null && break; sleep 0.2; done"
    script = re.sub(r"(?m)^.*--port (\d+).*&$", waiting, script)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with (tmp_path / "log").open("w") as log:
        shell = subprocess.Popen(
            ["bash", "-exc", script],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "no_proxy": "127.0.0.1"},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            assert shell.wait(400) == 0, (tmp_path / "log").read_text()[-3000:]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


@pages_with("python")
def test_python(page, tmp_path):
    done = subprocess.run([sys.executable, "-c", "".join(blocks(page, "python"))], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pages_with("toml")
def test_toml(page, tmp_path):
    for text in blocks(page, "toml"):
        (tmp_path / "file.toml").write_text(text)
        read = assembler.read_model if "abilities" in tomllib.loads(text) else assembler.read_blueprint
        assert read(tmp_path / "file.toml")


def test_the_readmes_install(tmp_path):
    """The new environment borrows this one's libraries, which spares a minute of downloads."""
    clone, environment = tmp_path / "clone", tmp_path / "clone" / ".venv"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    venv.create(environment)
    (next(environment.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (install,) = blocks(ROOT / "README.md", "text")
    script = f"source .venv/bin/activate; python -m {install.strip()} -q; assembler examples"
    done = subprocess.run(["bash", "-ec", script], cwd=clone, capture_output=True, text=True)
    assert done.returncode == 0 and "blueprint.toml" in done.stdout, done.stderr
    assert any(environment.glob("lib/*/site-packages/assembler/service/page/index.html"))


def test_make_demo():
    line = ["make", "demo", "--assume-old=setup", f"BIN={Path(sys.executable).parent}"]
    assert "every hard rule is met" in subprocess.run(line, cwd=ROOT, capture_output=True, text=True, check=True).stdout


def test_links_resolve():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            text = (page.parent / file if file else page).read_text().lower().replace(" ", "-")
            assert f"#-{anchor}" in text, (page.name, file, anchor)


def test_every_limit_is_stated():
    stated = re.findall(r"\| ([\d,]+) \|", (ROOT / "docs" / "limits.md").read_text())
    assert sorted(stated) == sorted(f"{value:,.0f}" for name, value in vars(limits).items() if name.isupper())


def test_an_installed_copy_runs_outside_the_checkout(tmp_path):
    """Built from the source archive, so it has only what is packaged. No folder can hold compiled code."""
    subprocess.run([sys.executable, "-m", "build", "-q", "--outdir", tmp_path, ROOT], check=True)
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path / "site"]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True)
    for folder in {path.parent for path in (tmp_path / "site").rglob("*.py")}:
        subprocess.run(["rm", "-rf", folder / "__pycache__"], check=True)
        (folder / "__pycache__").touch()
    script = (
        "import assembler as a; a.examples('x'); print(a.__file__); a.best_partition([[0, 1], [1, 0]]);"
        "a.assemble('x/item_pools/paper/blueprint.toml', method='greedy', out='out')"
    )
    nowhere = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"), os.devnull)
    environment = os.environ | nowhere | {"PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and str(tmp_path) in done.stdout, done.stderr
    assert (tmp_path / "out" / "report.html").is_file() and (tmp_path / "site/assembler/service/page/main.js").is_file()
