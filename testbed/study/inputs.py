"""The files and folders that a study's settings name, apart from its videos."""

from pathlib import Path

from testbed.study.folder import Study
from testbed.study.versions.ingredients import ingredient_files


def named_inputs(study: Study) -> list[Path]:
    catalog = study.settings.catalog
    videos = [catalog.videos] if isinstance(catalog.videos, str) else catalog.videos or []
    names = [*videos, catalog.related, catalog.crawl, study.settings.simulation.viewers]
    return sorted({*(study.root / name for name in names if name), *ingredient_files(study)})
