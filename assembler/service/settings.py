"""How a service is set up. docs/service.md states the defaults."""

import ipaddress
from dataclasses import dataclass
from pathlib import Path

from assembler.errors import InputError

MOST_FILES = 50
OPTIONS_BYTES = 1_000_000
LEAST_TOKEN = 16


@dataclass(frozen=True)
class Settings:
    data: Path
    host: str
    token: str | None
    allowed_hosts: list[str]
    workers: int
    max_upload_mb: float
    max_seconds: float
    max_memory_mb: int
    max_queue: int

    def __post_init__(self) -> None:
        if not min(self.workers, self.max_upload_mb, self.max_seconds, self.max_memory_mb, self.max_queue) > 0:
            raise InputError("a limit or the number of workers is not above 0", "See --help for the defaults.")
        if (self.token is not None or self.allowed_hosts or not self.loopback) and len(self.token or "") < LEAST_TOKEN:
            remedy = f"Set ASSEMBLER_TOKEN to a secret of at least {LEAST_TOKEN} characters."
            raise InputError("a service that others can reach needs a token, and it must not be short", remedy)

    @property
    def loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"
