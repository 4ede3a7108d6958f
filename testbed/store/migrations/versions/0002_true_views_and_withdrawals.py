"""Adds how a view's playback ended, ids without letter case, and those who have withdrawn."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("views", sa.Column("cut_short", sa.Text()))
    op.add_column("views", sa.Column("player_overrides", sa.Integer()))
    op.add_column("views", sa.Column("playback_error", sa.Text()))

    op.add_column("sessions", sa.Column("recruiter_key", sa.Text()))
    connection = op.get_bind()
    recruits = sa.text("SELECT id, recruiter_id FROM sessions WHERE recruiter_id IS NOT NULL")
    if keys := [{"id": n, "key": name.casefold()} for n, name in connection.execute(recruits)]:
        connection.execute(sa.text("UPDATE sessions SET recruiter_key = :key WHERE id = :id"), keys)
    op.create_index("ix_sessions_recruiter_key", "sessions", ["recruiter_key"])

    op.create_table(
        "withdrawn",
        sa.Column("token", sa.Text(), primary_key=True),
        sa.Column("recruiter_hash", sa.Text(), index=True),
        sa.Column("recruiter_id", sa.Text()),
        sa.Column("completion_code", sa.Text()),
        sqlite_with_rowid=False,
    )
