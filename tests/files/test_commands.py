import os
import pty
import subprocess
import sys

from cdlcca_store import Rating, Scale
from cdlcca_store.importing import import_columns
from tests.support.command import Command
from tests.support.items import listed


def test_import_says_what_it_understood(cdlcca, embedded, put):
    import_columns(embedded, "music", {"user": ["ann"], "item": ["m1"]}, None)
    path = put("Customer ID,SKU,Stars,[b]Shop\nann,a,4,x\nann,a,5,x\nbob,b,?,x\nbob,c,2,x\n", "[red]*.csv")
    assert "--skip-bad-rows" in cdlcca.refusal("import", "book", path.name)
    assert cdlcca("import", "book", path.name, "--skip-bad-rows").stderr.splitlines() == [
        "Read 3 rows from [red]*.csv (text separated by commas): "
        "user = 'Customer ID', item = 'SKU', rating = 'Stars'.",
        "Not used: '[b]Shop'.",
        "Skipped 1 bad row:",
        "  line 4: The rating '?' is not a number.",
        "book (a new domain): scale 1:5; 2 users and 2 items read.",
        "Ratings: 2 added, 0 changed, 1 ignored.",
        "Users shared with music: 1.",
    ]
    assert cdlcca("export", "book").stdout == "user,item,rating,timestamp\nann,a,5,\nbob,c,2,\n"


def test_items_are_imported_and_a_domain_is_listed_and_deleted(cdlcca, embedded, put):
    book = embedded.domains.put("book", Scale(1, 5))
    embedded.ratings.write([Rating("ann", "book", "a", 4)])
    assert (
        "2 items described, 1 of them new"
        in cdlcca("import-items", "book", put("item,title\na,Emma\nb,Dune\n")).stderr
    )
    assert [item.title for item in listed(embedded, book)] == ["Emma", "Dune"]
    assert cdlcca("domains", "list").stdout.splitlines()[1].split() == ["book", "1:5", "1", "2", "1", "-"]
    cdlcca("delete-items", "book", "a", "--yes")
    assert (
        cdlcca("export-items", "book").stdout == "item,title,categories,hidden,description\nb,Dune,,false,\n"
    )
    assert "--yes" in cdlcca.refusal("domains", "delete", "book")
    cdlcca("domains", "delete", "book", "--yes")
    assert "no domain 'book'" in cdlcca.refusal("export", "book")


def test_mistakes_get_one_message(cdlcca, embedded, tmp_path):
    embedded.domains.put("book", None)
    assert (
        cdlcca.refusal("import", "book", "no\x1b[2J.csv")
        == "Error: No such file or directory: no\\x1b[2J.csv.\n"
    )
    assert "CDLCCA_DATABASE_URL" in Command(tmp_path, database_url="mysql://db").refusal("keys")


def test_a_reader_that_stops_early_is_no_error_to_report(cdlcca, embedded):
    import_columns(embedded, "book", {"user": ["ann"] * 20_000, "item": range(20_000)}, None)
    with cdlcca.start("export", "book", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_help_imports_nothing_heavy():
    script = "import sys, cdlcca.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pydantic", "sqlalchemy", "pyarrow", "rich"} & set(modules)


def test_on_a_terminal_a_domain_is_deleted_only_after_a_yes(cdlcca):
    (cdlcca.folder / "book.csv").write_text("user,item,rating\nann,a,5\n")
    cdlcca("import", "book", "book.csv")
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as typed, os.fdopen(terminal) as stdin:
        for answer, left in [(b"n\n", 1), (b"y\n", 0)]:
            typed.write(answer)
            assert (
                "with 1 rating and 0 models"
                in cdlcca.attempt("domains", "delete", "book", stdin=stdin).stderr
            )
            assert cdlcca("domains", "list").stdout.count("book") == left
