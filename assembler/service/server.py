"""`serve`."""

import os
import signal
import socket
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path

from assembler.budget import cores
from assembler.errors import InputError
from assembler.service.settings import Settings
from assembler.service.store import Store


def serve(
    port: int = 8000,
    data: str | os.PathLike[str] = "assembler-data",
    *,
    host: str = "127.0.0.1",
    token: str | None = None,
    allow_host: list[str] | None = None,
    workers: int | None = None,
    max_upload_mb: float = 100,
    max_seconds: float = 900,
    max_memory_mb: int = 4096,
    max_queue: int = 500,
) -> None:
    """Serve the page and the API until Ctrl-C. Port 0 takes any free one."""
    try:
        import uvicorn

        from assembler.service.routes import create_app
        from assembler.service.workers import Runner
    except ImportError as error:
        raise InputError(
            f"the service needs {error.name}", "Install form-assembler with its extra [service]."
        ) from None
    token, count = token or os.environ.get("ASSEMBLER_TOKEN") or None, min(cores(), 8) if workers is None else workers
    limits = (max_upload_mb, max_seconds, max_memory_mb, max_queue)
    settings = Settings(Path(data).resolve(), host, token, allow_host or [], count, *limits)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}, port {port} ({error})", "Choose another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    store = Store(settings.data)
    with listener, store.owned(), closing(Runner(store, settings)) as runner, suppress(KeyboardInterrupt):
        config = uvicorn.Config(create_app(settings, runner), log_level="warning", timeout_graceful_shutdown=2)
        address = f"[{host}]" if ":" in host else host
        print(f"Serving on http://{address}:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
        if threading.current_thread() is threading.main_thread():  # so that the workers are closed in good order
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        uvicorn.Server(config).run([listener])
