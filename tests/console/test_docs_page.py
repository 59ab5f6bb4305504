"""The examples in /docs, on the demo."""

from playwright.sync_api import expect

# Only a list from the service can give a model's name or a job's id.
NEEDS_A_NAME = ("/admin/models/{model}/activate", "/admin/jobs/{job}")


def send_example(api, method, path, operation):
    examples = {
        each["name"]: each["example"] for each in operation.get("parameters", []) if "example" in each
    }
    query = {name: value for name, value in examples.items() if f"{{{name}}}" not in path}
    schema = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    return api.request(method, path.format(**examples), params=query, json=schema.get("examples", [None])[0])


def test_every_example_works_in_the_order_of_the_page(demo):
    replies = {
        (method, path): send_example(demo, method, path, operation)
        for path, operations in demo("GET /openapi.json")["paths"].items()
        for method, operation in operations.items()
        if path not in NEEDS_A_NAME
    }
    assert not {route: reply.text for route, reply in replies.items() if not reply.is_success}
    for method in ("get", "post"):
        assert replies[method, "/recommend"].json()["basis"] == "personal"
        assert replies[method, "/similar"].json()["basis"] == "similar"
        assert replies[method, "/explain"].json()["because"]
    assert all(entry["known"] for entry in replies["post", "/predict"].json()["items"])
    assert replies["get", "/items"].json()["items"]
    assert replies["get", "/ratings"].json()["ratings"]


def test_try_it_out_sends_the_examples_behind_a_path_prefix(demo, new_tab):
    page = new_tab(demo).page
    page.goto(f"{demo.address}docs")
    page.locator(".auth-wrapper .authorize").click()
    page.locator(".modal-ux input").fill(demo.headers["Authorization"].removeprefix("Bearer "))
    page.keyboard.press("Enter")
    page.locator(".modal-ux .close-modal").click()
    for operation, answer in {"recommend": '"personal"', "explain_from_ratings": '"contribution"'}.items():
        route = page.locator(f"#operations-Recommending-{operation}")
        for button in (".opblock-summary-control", ".try-out__btn", ".execute"):
            route.locator(button).click()
        expect(route.locator(".request-url pre")).to_contain_text(demo.address)
        expect(route.locator(".live-responses-table")).to_contain_text(answer)
