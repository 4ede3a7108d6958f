"""The files and folders that a study's settings name, apart from its videos."""

from pathlib import Path

from testbed.study.building import files_opened_by_code
from testbed.study.folder import Study
from testbed.study.own_code.naming import named_files
from testbed.study.versions.ingredients import ingredient_files


def named_inputs(study: Study) -> list[Path]:
    catalog, simulation = study.settings.catalog, study.settings.simulation
    videos = [catalog.videos] if isinstance(catalog.videos, str) else catalog.videos or []
    names = [*videos, catalog.related, catalog.crawl, simulation.viewers]
    paths = {study.root / name for name in names if name}
    if simulation.own_code:
        paths.update(named_files(study, simulation.own_code, simulation.files))
    return sorted({*paths, *ingredient_files(study), *files_opened_by_code(study)})
