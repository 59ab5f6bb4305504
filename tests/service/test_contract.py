"""Schemathesis makes requests from the OpenAPI document, valid and not, and holds each answer to it."""

import subprocess
import sys
from pathlib import Path

from tests.support.service import ADMIN_KEY, serving
from tests.support.tastes import items

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
    "ignored_auth",
]
# Most requests get names that exist, or they would never get past a 404.
CONFIGURATION = f"""
[dictionaries]
domains.values = ["book", "music", "click"]
users.values = ["user1", "user2"]
items.values = {[items(domain)[0] for domain in ("book", "music", "click")]}

[parameters]
"query.target" = {{ dictionary = "domains", probability = 0.9 }}
"query.domain" = {{ dictionary = "domains", probability = 0.9 }}
"query.user" = {{ dictionary = "users", probability = 0.5 }}
"query.item" = {{ dictionary = "items", probability = 0.8 }}
"body.target" = {{ dictionary = "domains", probability = 0.9 }}
"body.ratings[*].domain" = {{ dictionary = "domains", probability = 0.9 }}
"body.items[*].domain" = {{ dictionary = "domains", probability = 0.9 }}
"""


def test_no_request_gets_a_500_or_an_answer_outside_the_schema(deploy, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    with serving(deploy(tmp_path), "--no-trainer") as api:
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{api.base_url}/openapi.json"),
            *("--header", f"Authorization: Bearer {ADMIN_KEY}", "--checks", ",".join(CHECKS)),
            *("--phases", "examples,coverage,fuzzing", "--max-examples", "30", "--seed", "1", "--no-color"),
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stdout + done.stderr
        succeeded = {event["route"] for event in api.process.events("request") if event["status"] == 200}
    assert {"/recommend", "/predict", "/similar", "/explain", "/ratings", "/admin/items"} <= succeeded
    assert {"/items", "/admin/users"} <= succeeded
