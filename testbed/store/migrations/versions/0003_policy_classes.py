"""Names the fields of stored slates, and adds what a policy class needs."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_SLOT = "video", "relevance", "nudged", "baseline", "baseline_relevance"
_ESTIMATES = "estimated_qos", "estimated_interest", "score"
_SOME = sa.text(
    "SELECT session, number, slate FROM offers WHERE (session, number) > (:session, :number) "
    "ORDER BY session, number LIMIT 10000"
)
_RENAME = sa.text("UPDATE offers SET slate = :slate WHERE session = :session AND number = :number")


def upgrade() -> None:
    connection, last = op.get_bind(), {"session": -1, "number": -1}
    while offers := [dict(row) for row in connection.execute(_SOME, last).mappings()]:
        for offer in offers:
            rows = json.loads(offer["slate"])
            slots = [dict(zip((*_SLOT, *_ESTIMATES), row, strict=False)) for row in rows]
            offer["slate"] = json.dumps(slots, separators=(",", ":"))
        connection.execute(_RENAME, offers)
        last = offers[-1]

    op.add_column("views", sa.Column("probability", sa.Double()))
    op.add_column("offers", sa.Column("fallback", sa.Text()))
    op.add_column("offers", sa.Column("problem", sa.Text()))
    failed = sa.text("fallback IS NOT NULL")
    op.create_index(
        "ix_offers_fallback", "offers", ["fallback"], sqlite_where=failed, postgresql_where=failed
    )
    owner = sa.ForeignKey("sessions.id", ondelete="CASCADE")
    op.create_table(
        "feedback",
        sa.Column("session", sa.Integer(), owner, primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("learner", sa.Text()),
        sa.Column("place", sa.BigInteger()),
        sa.Column("view", sa.Text(), nullable=False),
    )
    op.create_index("ix_feedback_learner", "feedback", ["learner", "place"])
