"""The service's routes."""

import hmac

import polars as pl
import pydantic
from flask import Flask, abort, request
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import HTTPException, Unauthorized

from predictor.data.measurements import Measurements
from predictor.errors import PredictorError
from predictor.ranking import rank_services
from testbed.qos.service.live_model import LiveModel
from testbed.qos.service.messages import MeasurementsRequest, PredictRequest, RankRequest
from testbed.qos.service.retraining import retraining_status, start_retraining
from testbed.qos.service.storage import Storage

LARGEST_BODY_BYTES = 10_000_000


def create_app(storage: Storage, token: str, retrain_every_s: float | None = None) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_BODY_BYTES
    app.json.sort_keys = False  # type: ignore[attr-defined]
    live = LiveModel(storage, retrain_every_s)
    _answer_errors_in_json(app)

    def require_token() -> None:
        given = request.authorization.token if request.authorization else None
        if not hmac.compare_digest((given or "").encode(), token.encode()):
            raise Unauthorized(
                "Send the service's token as 'Authorization: Bearer TOKEN'.",
                www_authenticate=WWWAuthenticate("bearer"),
            )

    @app.get("/healthz")
    def health() -> ResponseReturnValue:
        return {"status": "ok"}

    @app.get("/status")
    def status() -> ResponseReturnValue:
        retraining = retraining_status(storage)
        live.refresh()
        model = live.model
        return {
            "model": model.name,
            "cells": len(model.data),
            "validation_mae": model.validation_mae,
            "pending_batches": len(storage.pending()),
            "retraining": retraining,
        }

    @app.post("/predict")
    def predict() -> ResponseReturnValue:
        body = PredictRequest.model_validate_json(request.get_data())
        users, services = [p.user for p in body.pairs], [p.service for p in body.pairs]
        prediction = live.model.predict(users, services, **body.newcomers())
        pairs = pl.DataFrame({"user": users, "service": services})
        return {"predictions": pairs.hstack(prediction.to_frame()).to_dicts()}

    @app.post("/rank")
    def rank() -> ResponseReturnValue:
        body = RankRequest.model_validate_json(request.get_data())
        ranking = rank_services(
            live.model, body.user, body.candidates, by=body.by, top=body.top, **body.newcomers()
        )
        return {"user": body.user, "ranking": ranking.to_dicts()}

    @app.post("/measurements")
    def add_measurements() -> ResponseReturnValue:
        require_token()
        body = MeasurementsRequest.model_validate_json(request.get_data())
        for number, row in enumerate(body.measurements):
            if row.rt is None and row.tp is None:
                abort(400, f"measurements.{number}: Give rt, tp or both.")
        cells = pl.DataFrame([vars(row) for row in body.measurements], infer_schema_length=None)
        storage.add(Measurements.from_frames(cells, *body.newcomers().values()))
        return {"accepted": len(body.measurements)}, 202

    @app.post("/retrain")
    def retrain() -> ResponseReturnValue:
        require_token()
        if not start_retraining(storage):
            abort(409, "A retraining is already running. GET /status shows when it ends.")
        return {"state": "running"}, 202

    return app


def _answer_errors_in_json(app: Flask) -> None:
    @app.errorhandler(HTTPException)
    def http_error(error: HTTPException) -> ResponseReturnValue:
        headers = [header for header in error.get_headers() if header[0] != "Content-Type"]
        return {"error": error.description}, error.code or 500, headers

    @app.errorhandler(PredictorError)
    def bad_values(error: PredictorError) -> ResponseReturnValue:
        return {"error": str(error)}, 400

    @app.errorhandler(pydantic.ValidationError)
    def bad_body(error: pydantic.ValidationError) -> ResponseReturnValue:
        first = error.errors()[0]
        return {"error": f"{'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']}."}, 400
