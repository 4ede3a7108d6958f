"""The networks of a study: what truly drives delivery, and what each arm estimates of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from recommender.delivery.emulated import SegmentSizes
from recommender.delivery.networks import Routes, single_routes
from recommender.delivery.sampling import predicted_routes
from recommender.streaming.links import NO_LINKS, UNLIMITED_KBPS, Links, steady_links
from testbed.errors import StudyError
from testbed.settings.network import NetworkSettings
from testbed.study.catalogs.parallel import Progress
from testbed.study.catalogs.stored import BuiltCatalog
from testbed.study.folder import Study
from testbed.study.media.converting import Tell

if TYPE_CHECKING:
    from predictor import Measurements, Model

UNLIMITED = "unlimited"
MAX_ROUTES = 20_000_000


@dataclass(frozen=True)
class Networks:
    """A network is a viewer's way to the origins, and `links` has one for each of its routes.

    `by_region` lists the networks that a participant of each region may get. `fallbacks` counts
    what the study named but the QoS table lacks. `access` has the viewers' own links.
    """

    names: list[str]
    by_region: dict[str, list[int]]
    routes: Routes
    links: Links
    fallbacks: dict[str, int]
    ladder: list[list[float]]
    sizes: SegmentSizes
    access_names: list[str] = field(default_factory=list)
    access: Links = NO_LINKS


class _Origins(NamedTuple):
    names: list[str]
    by_region: dict[str, list[int]]
    routes: Routes
    links: Links
    fallbacks: dict[str, int]


class RouteBeliefs(NamedTuple):
    """For each route, a row of equally likely throughputs and one of response times."""

    kbps: np.ndarray
    response_time_s: np.ndarray


def lengths_and_rates(links: Links) -> Iterator[tuple[float, float]]:
    """For links that are traces: the length of each in s, and its mean kbps."""
    for first, end in pairwise(links.start):
        periods = np.diff(links.end_s[first:end], prepend=0)
        yield periods.sum(), np.average(links.kbps[first:end], weights=periods)


def read_networks(
    study: Study, built: BuiltCatalog, tell: Tell, progress: Progress
) -> tuple[Networks | None, dict[str, RouteBeliefs]]:
    """The networks, and what each arm with a QoS model believes of every route."""
    settings = study.settings.network
    if settings is None:
        return None, {}
    from testbed.study.versions.playback.sizes import ladder_and_sizes

    access_names, access = _traces(study, settings, "access") if settings.access else ([], NO_LINKS)
    if settings.table:
        origins, beliefs = _measured(study, settings, built)
    else:
        unlimited = [UNLIMITED], steady_links(np.array([UNLIMITED_KBPS]), np.zeros(1))
        names, links = _traces(study, settings, "traces") if settings.traces else unlimited
        everywhere = {region: list(range(len(names))) for region in built.trending}
        routes = single_routes(len(names), len(built.catalog))
        origins, beliefs = _Origins(names, everywhere, routes, links, {}), {}
    ladder, sizes = ladder_and_sizes(study, settings, built, tell, progress)
    return Networks(*origins, ladder, sizes, access_names, access), beliefs


def _traces(study: Study, settings: NetworkSettings, key: str) -> tuple[list[str], Links]:
    from testbed.sources.traces import COLUMNS, read_traces

    path, columns = study.input(getattr(settings, key), f"network.{key}"), settings.columns or {}
    if settings.table:
        columns = {name: at for name, at in columns.items() if name in COLUMNS}
    return read_traces(path, settings.access_scale if key == "access" else settings.scale, columns)


def _measured(
    study: Study, settings: NetworkSettings, built: BuiltCatalog
) -> tuple[_Origins, dict[str, RouteBeliefs]]:
    from testbed.qos import read_measurements
    from testbed.sources.traces import COLUMNS

    of_traces = COLUMNS if settings.access else ()
    columns = {name: at for name, at in (settings.columns or {}).items() if name not in of_traces}
    data = read_measurements(study.input(settings.table or "", "network.table"), columns=columns)
    models = _load_models(study, data)
    origins, cells, unknown = _route(_held_out(data, models), built, settings.scale)
    by_model = {}
    for name, model in models.items():
        predicted = predicted_routes(model.predict(*cells), settings.scale)
        by_model[name] = _with_fallbacks(RouteBeliefs(*predicted), origins.routes, unknown)
    truth = RouteBeliefs(origins.links.kbps[:, None], origins.links.response_time_s[:, None])
    arms = study.settings.arms.items()
    return origins, {
        name: by_model.get(arm.qos_model or "", truth)
        for name, arm in arms
        if arm.qos_model or arm.true_qos
    }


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
) -> tuple[_Origins, tuple[list[str], list[str]], np.ndarray]:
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
    origins = _Origins(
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
    return origins, ids, unknown


def _users_in(region: str, countries: list[str]) -> list[int]:
    from babel import Locale

    spellings = {region.casefold(), Locale("en").territories.get(region, region).casefold()}
    return [user for user, country in enumerate(countries) if country in spellings]


def _with_fallbacks(beliefs: RouteBeliefs, routes: Routes, unknown: np.ndarray) -> RouteBeliefs:
    """Estimate a host that the table lacks by the spread of the network's other estimates."""
    if not unknown.any():
        return beliefs
    kbps, response_time_s = map(np.array, beliefs)
    levels = (np.arange(kbps.shape[1]) + 0.5) / kbps.shape[1]
    for first, end in pairwise(routes.start):
        others, lacking = slice(first + routes.named_hosts, end), first + np.flatnonzero(unknown)
        kbps[lacking] = np.quantile(kbps[others], levels)
        response_time_s[lacking] = np.quantile(response_time_s[others], 1 - levels)
    return RouteBeliefs(kbps, response_time_s)
