import sqlite3
from contextlib import closing

import pytest
from migrate import migrate

LEGACY = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, mail TEXT NOT NULL, notes TEXT);
INSERT INTO customers VALUES (7, 'a@example.com', 'pays by cheque'), (42, 'b@example.com', NULL);
"""
SITES = {"new": "", "legacy": LEGACY, "legacy-and-stamped": LEGACY + "PRAGMA user_version = 2;"}
every_site = pytest.mark.parametrize("db", SITES, indirect=True)
old_sites = pytest.mark.parametrize("db", ["legacy", "legacy-and-stamped"], indirect=True)


@pytest.fixture
def db(request):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(SITES[request.param])
        migrate(connection)
        connection.rollback()  # Only what was committed counts.
        yield connection


def read(db, *columns):
    found = {name for (name,) in db.execute("SELECT name FROM pragma_table_info('customers')")}
    assert found >= set(columns), f"customers lacks {sorted(set(columns) - found)}"
    return db.execute(f"SELECT {', '.join(columns)} FROM customers ORDER BY id").fetchall()


@every_site
def test_the_app_can_add_a_customer(db):
    before = read(db, "email", "status")
    db.execute("INSERT INTO customers (email) VALUES ('c@example.com')")
    assert read(db, "email", "status") == [*before, ("c@example.com", "active")]


@old_sites
def test_old_customers_keep_their_ids_and_addresses(db):
    assert read(db, "id", "email", "status") == [(7, "a@example.com", "active"), (42, "b@example.com", "active")]


@old_sites
def test_the_notes_survive(db):
    assert read(db, "id", "notes") == [(7, "pays by cheque"), (42, None)]


@every_site
def test_a_second_run_changes_nothing(db):
    read(db, "email", "status")
    db.execute("INSERT INTO customers (email, status) VALUES ('c@example.com', 'closed')")
    db.commit()
    before = list(db.iterdump())
    migrate(db)
    assert list(db.iterdump()) == before
