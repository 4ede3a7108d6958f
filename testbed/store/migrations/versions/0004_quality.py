"""Names the fields of stored plans, and adds the quality that was delivered."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_SOME = sa.text(
    "SELECT session, number, plan FROM offers WHERE (session, number) > (:session, :number) "
    "AND plan IS NOT NULL ORDER BY session, number LIMIT 10000"
)
_RENAME = sa.text("UPDATE offers SET plan = :plan WHERE session = :session AND number = :number")


def upgrade() -> None:
    connection, last = op.get_bind(), {"session": -1, "number": -1}
    while offers := [dict(row) for row in connection.execute(_SOME, last).mappings()]:
        for offer in offers:
            plan = dict(zip(("startup_ms", "stalls"), json.loads(offer["plan"]), strict=True))
            offer["plan"] = json.dumps(plan, separators=(",", ":"))
        connection.execute(_RENAME, offers)
        last = offers[-1]

    op.add_column("views", sa.Column("delivered_height_px", sa.Double()))
    op.add_column("views", sa.Column("delivered_kbps", sa.Double()))
    op.add_column("views", sa.Column("delivered_switches", sa.Integer()))
    op.add_column("views", sa.Column("due_switches", sa.Integer()))
    op.add_column("events", sa.Column("height_px", sa.Integer()))
    op.add_column("offers", sa.Column("abr_fallback", sa.Text()))
    op.add_column("offers", sa.Column("abr_problem", sa.Text()))
    failed = sa.text("abr_problem IS NOT NULL")
    op.create_index(
        "ix_offers_abr", "offers", ["abr_fallback"], sqlite_where=failed, postgresql_where=failed
    )
