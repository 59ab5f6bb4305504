"""JSON answers that skip the framework's second validation, which would cost more than the scoring."""

import orjson
from fastapi import Response


class JsonResponse(Response):
    """Writes a float32 in its shortest digits, and NaN as null."""

    media_type = "application/json"

    def render(self, content: object) -> bytes:
        """Returns the `content` as JSON."""
        return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z)
