"""Bring a site's SQLite database up to date. The app calls this at every start."""

CUSTOMERS = """
CREATE TABLE IF NOT EXISTS customers (
    id INTEGER PRIMARY KEY,
    email TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'active'
)
"""


def migrate(db):
    db.execute(CUSTOMERS)
    db.execute("PRAGMA user_version = 2")
    db.commit()
