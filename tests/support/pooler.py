"""A real PgBouncer in transaction mode, on loopback."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.servers import free_port, is_listening, wait_for


@contextmanager
def pooled(postgres, url):
    """Gives the URL that reaches the database at `url` through the pooler."""
    if not (program := shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")):
        pytest.skip("PgBouncer is missing: apt install pgbouncer, or brew install pgbouncer")
    port, settings = free_port(), Path(postgres.folder, "pgbouncer.ini")
    settings.write_text(f"""
[databases]
* = host=127.0.0.1 port={postgres.port} user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_round_robin = 1
""")
    settings.chmod(0o644)
    with subprocess.Popen([program, "--quiet", settings], user=postgres.owner) as process:
        try:
            wait_for(lambda: is_listening(port))
            yield url.replace(f":{postgres.port}/", f":{port}/")
        finally:
            process.kill()
