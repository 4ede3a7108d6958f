"""QoS-based service selection (NFMF paper, section 3.2)."""

from collections.abc import Sequence

import polars as pl

from predictor.errors import PredictorError
from predictor.model import Model


def rank_services(
    model: Model,
    user: str,
    candidates: Sequence[str] | None = None,
    *,
    by: str | None = None,
    top: int | None = None,
    new_users: pl.DataFrame | None = None,
    new_services: pl.DataFrame | None = None,
) -> pl.DataFrame:
    """Candidates, by default every listed service, best first, with their predictions.

    `by` is 'rt' (shortest first) or 'tp' (highest first); by default, the first that the model has.
    """
    by = by or model.metrics[0]
    if by not in model.metrics:
        raise PredictorError(f"This model can rank by {' or '.join(model.metrics)}, not by {by}.")
    services = model.data.services["id"] if candidates is None else list(dict.fromkeys(candidates))
    prediction = model.predict(
        [user] * len(services), services, new_users=new_users, new_services=new_services
    )
    table = prediction.to_frame().insert_column(0, pl.Series("service", services, pl.String))
    return table.sort(by, descending=by == "tp", maintain_order=True).slice(0, top)
