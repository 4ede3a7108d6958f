"""The networks of a study: what truly drives delivery, and what each arm estimates of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from recommender.delivery.buffer import Player
from recommender.delivery.networks import Links, Routes, single_routes, steady_links
from recommender.delivery.stars import StarMap, network_stars, predicted_stars, typical_duration_s
from testbed.errors import StudyError
from testbed.settings.delivery import NetworkSettings
from testbed.study.catalogs.stored import BuiltCatalog
from testbed.study.folder import Study

if TYPE_CHECKING:
    from predictor import Measurements, Model

MAX_ROUTES = 20_000_000


@dataclass(frozen=True)
class Networks:
    """`by_region` lists the networks that a participant of each region may get.

    `fallbacks` counts what the study named but the QoS table lacks.
    """

    names: list[str]
    by_region: dict[str, list[int]]
    routes: Routes
    links: Links
    fallbacks: dict[str, int]

    def lengths_and_rates(self) -> Iterator[tuple[str, float, float]]:
        """For networks that are traces: the name of each, its length in s and its mean kbps."""
        for name, (first, end) in zip(self.names, pairwise(self.links.start), strict=True):
            periods = np.diff(self.links.end_s[first:end], prepend=0)
            yield name, periods.sum(), np.average(self.links.kbps[first:end], weights=periods)


def player_of(settings: NetworkSettings) -> Player:
    return Player(**settings.model_dump(include=set(Player._fields)))


def read_networks(
    study: Study, built: BuiltCatalog, star_map: StarMap
) -> tuple[Networks | None, dict[str, np.ndarray]]:
    """The networks, and for each arm with a QoS model its estimate of every route, in stars."""
    settings = study.settings.network
    if settings is None:
        return None, {}
    if settings.traces:
        from testbed.sources.traces import read_traces

        path = study.input(settings.traces, "network.traces")
        names, links = read_traces(path, settings.scale, settings.columns)
        everywhere = {region: list(range(len(names))) for region in built.trending}
        routes = single_routes(len(names), len(built.catalog))
        return Networks(names, everywhere, routes, links, {}), {}

    from testbed.qos import read_measurements

    data = read_measurements(
        study.input(settings.table or "", "network.table"), columns=settings.columns
    )
    models = _load_models(study, data)
    networks, cells, unknown = _route(_held_out(data, models), built, settings.scale)
    playback = typical_duration_s(built.catalog.duration_s), player_of(settings), star_map
    by_model = {}
    for name, model in models.items():
        by_model[name] = predicted_stars(model.predict(*cells), settings.scale, *playback)
        _fall_back(by_model[name], networks.routes, unknown)
    estimates = {}
    for name, arm in study.settings.arms.items():
        if arm.qos_model:
            estimates[name] = by_model[arm.qos_model]
        elif arm.true_qos:
            links = networks.links
            estimates[name] = network_stars(links.kbps, links.response_time_s, *playback)[:, None]
    return networks, {name: stars.astype(np.float32) for name, stars in estimates.items()}


def _load_models(study: Study, data: "Measurements") -> dict[str, "Model"]:
    from predictor import load_model

    models = {}
    for name, arm in study.settings.arms.items():
        if arm.qos_model and arm.qos_model not in models:
            setting = f"arms.{name}.qos_model"
            model = models[arm.qos_model] = load_model(study.input(arm.qos_model, setting))
            if not model.was_trained_on(data):
                raise StudyError(f"{setting}: {arm.qos_model} was not trained on network.table.")
            if "tp" not in model.metrics:
                raise StudyError(f"{setting}: {arm.qos_model} does not predict throughput.")
    return models


def _held_out(data: "Measurements", models: dict[str, "Model"]) -> "Measurements":
    """The cells with true values that no model has seen: only these may drive delivery."""
    usable = ~np.isnan(data.tp) & (~np.isnan(data.rt) | np.isnan(data.rt).all())
    if not usable.any():
        raise StudyError("network.table holds no throughput, which delivery needs.")
    for model in models.values():
        usable &= ~model.has_seen(data.user_ids, data.service_ids)
    if not usable.any():
        raise StudyError(
            "The QoS models were trained on every cell of network.table, so none is left to "
            "drive delivery. Train them on a part, with qos train --density."
        )
    return data.select(usable)


def _route(
    data: "Measurements", built: BuiltCatalog, scale: float
) -> tuple[Networks, tuple[list[str], list[str]], np.ndarray]:
    """The networks; each route's user and service; and which named hosts the table lacks.

    No true value is imputed. Where a named host has no held-out cell, one of the same user's
    other cells stands in for it.
    """
    import polars as pl

    users, first, counts = np.unique(data.user, return_index=True, return_counts=True)
    hosts = list(dict.fromkeys(filter(None, built.hosts)))
    if len(users) * len(hosts) > MAX_ROUTES:
        raise StudyError(f"The QoS table's users times the hosts are over {MAX_ROUTES:,}.")
    names = data.users["id"].gather(users)
    user_of = np.repeat(np.arange(len(users)), len(hosts))
    named = data.find(names.gather(user_of), pl.Series(hosts * len(users), dtype=pl.String))
    stand_in = first[user_of] + np.random.default_rng(0).integers(counts[user_of])
    unknown = ~np.isin(hosts, data.services["id"].to_list())
    unmeasured = (named < 0).reshape(len(users), -1)[:, ~unknown].sum()
    named = np.where(named >= 0, named, stand_in).reshape(len(users), -1)
    cells = np.concatenate(
        [np.r_[named[n], first[n] : first[n] + counts[n]] for n in range(len(users))]
    )
    place = {host: index for index, host in enumerate(hosts)}
    routes = Routes(
        np.r_[0, np.cumsum(counts + len(hosts))],
        np.array([place.get(host, -1) for host in built.hosts], np.int32),
        len(hosts),
    )
    countries = [(region or "").casefold() for region in data.users["region"].gather(users)]
    local = {region: _users_in(region, countries) for region in built.trending}
    networks = Networks(
        names.to_list(),
        {region: found or list(range(len(users))) for region, found in local.items()},
        routes,
        steady_links(data.tp[cells] * scale, np.nan_to_num(data.rt[cells])),
        {
            "unknown_regions": sum(not found for found in local.values()),
            "unknown_hosts": int(unknown.sum()),
            "unmeasured_routes": int(unmeasured),
        },
    )
    ids = data.user_ids.gather(cells).to_list(), data.service_ids.gather(cells).to_list()
    return networks, ids, unknown


def _users_in(region: str, countries: list[str]) -> list[int]:
    from babel import Locale

    spellings = {region.casefold(), Locale("en").territories.get(region, region).casefold()}
    return [user for user, country in enumerate(countries) if country in spellings]


def _fall_back(stars: np.ndarray, routes: Routes, unknown: np.ndarray) -> None:
    """Estimate a host that the table lacks by the spread of the network's other estimates."""
    if unknown.any():
        levels = (np.arange(stars.shape[1]) + 0.5) / stars.shape[1]
        for first, end in zip(routes.start, routes.start[1:], strict=False):
            others = stars[first + routes.named_hosts : end]
            stars[first + np.flatnonzero(unknown)] = np.quantile(others, levels)
