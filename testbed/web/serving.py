"""Starts a study's site."""

import atexit
import os
from collections.abc import Callable

from flask import Flask

from recommender.delivery.delivery import Viewing
from testbed.errors import StudyError
from testbed.sessions.classes.answering import compile_ahead
from testbed.sessions.keys import derived_key
from testbed.sessions.live import LiveStudy
from testbed.sessions.views.offers import network_for
from testbed.store.database import Database, open_database
from testbed.store.overview import session_counts
from testbed.study.catalogs.checking import cannot_switch
from testbed.study.folder import Study
from testbed.study.versions.version import Version
from testbed.web.app import create_app
from testbed.web.warnings import study_warnings
from testbed.wsgi import run_server

MAX_DEFAULT_WORKERS = 4
THREADS = 16


def refuse_what_only_simulates(study: Study) -> None:
    settings = study.settings
    if settings.cache.changes:
        raise StudyError(f'cache.rule = "{settings.cache.rule}" is for simulation only.')
    for name, arm in settings.arms.items():
        if not arm.own_code and arm.built_in().learns:
            raise StudyError(f"arms.{name}: {arm.policy} learns, and so is for simulation only.")
        if arm.true_qos:
            raise StudyError(f"arms.{name}.true_qos is for simulation only.")


def serve(
    study: Study,
    version: Version,
    host: str,
    port: int,
    tell: Callable[[str], None],
    warn: Callable[[str], None],
) -> None:
    if problem := cannot_switch(version):
        raise StudyError(problem)
    with open_database(study) as database:
        with database.read() as connection:
            counts = session_counts(connection, study.settings.session.abandoned_after_s)
        for warning in study_warnings(LiveStudy(study, version, database), counts):
            warn(f"Warning: {warning}")
    _compile_ahead(version)
    server = study.settings.server
    local = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    address = (server.public_url or local).rstrip("/")
    preview = f"{address}/?preview={derived_key(study.secret(), 'preview')}"
    lines = [f"Participants  {address}/", f"Preview       {preview}"]
    lines.append(f"Dashboard     {address}/dashboard/")
    if not version.source_kinds:
        lines.append("No video can be played, so only previews and bots may enter.")

    def make_app() -> Flask:
        live = LiveStudy(study, version, Database.of(study))
        live.start_classes()
        atexit.register(live.stop_classes)
        return create_app(live)

    workers = server.workers or min(os.cpu_count() or 1, MAX_DEFAULT_WORKERS)
    banner = "\n".join([f"Serving version {version.id}. Stop with Ctrl+C.", *lines])
    run_server(make_app, host, port, workers=workers, threads=THREADS, ready=lambda: tell(banner))


def _compile_ahead(version: Version) -> None:
    """Compile or load each inner loop now, rather than in the first participant's request."""
    network_for(version, version.regions[0], 0)
    for name, arm in version.settings.arms.items():
        recommender = version.recommender(name, version.regions[0])
        (recommender.unnudged if arm.is_class else recommender).slate(0)
        recommender.delivery.built_in.plan(Viewing(0, 10.0))
        if arm.is_class:
            compile_ahead(version, name)
