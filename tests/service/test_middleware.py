import asyncio

import httpx
from structlog.testing import capture_logs

from cdlcca_service.web.access import Access
from cdlcca_service.web.middleware import EdgeMiddleware
from cdlcca_store import Keys
from tests.support.service import detail_of


def test_a_bug_is_a_problem_that_can_be_found_in_the_log_and_names_no_user():
    async def buggy(scope, receive, send):
        raise KeyError(scope["query_string"])

    middleware = EdgeMiddleware(buggy, Access(Keys(("key",), (), "")), {"/recommend"})
    client = httpx.AsyncClient(
        transport=httpx.ASGITransport(middleware), headers={"Authorization": "Bearer key"}
    )
    with capture_logs() as logged:
        reply = asyncio.run(client.get("http://test/recommend?user=someone-private"))
    bug, request = logged
    assert bug["request_id"] in detail_of(reply, 500)
    assert (bug["kind"], "buggy" in bug["stack"], request["status"]) == ("KeyError", True, 500)
    assert "someone-private" not in str(logged)
