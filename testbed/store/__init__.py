"""The database of sessions: SQLite by default, PostgreSQL by URL."""
