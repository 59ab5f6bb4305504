"""Logs go to standard error: a JSON object a line, or plain lines on a terminal."""

import logging
import os
import sys
from contextlib import suppress
from typing import Any

import orjson
import structlog
from structlog.typing import Processor


def configure_logs() -> None:
    """Sends this process's logs, and its libraries' warnings, to standard error."""
    stamped: list[Processor] = [structlog.processors.add_log_level, structlog.processors.TimeStamper("iso")]
    rendered: list[Processor] = [
        structlog.processors.format_exc_info,  # with no local variables, which hold keys and ids
        structlog.dev.ConsoleRenderer(sort_keys=False, exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer(_dumps),
    ]
    structlog.configure(
        [*stamped, *rendered],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=_StandardError,
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler()
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=stamped,
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *rendered],
        )
    )
    logging.basicConfig(handlers=[libraries], level=logging.WARNING, force=True)


class _StandardError:
    """One write a line, so that workers' lines do not mix. A full disk loses the line, and harms nothing."""

    def _write(self, line: str) -> None:
        with suppress(OSError):
            os.write(2, f"{line}\n".encode(errors="backslashreplace"))

    info = warning = error = _write


def _dumps(event: object, **options: Any) -> str:
    return orjson.dumps(event, **options).decode()
