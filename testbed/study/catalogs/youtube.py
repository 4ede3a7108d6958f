"""Fetching, refreshing and purging a study's YouTube data."""

from collections.abc import Callable, Collection

from testbed.errors import StudyError
from testbed.settings.videos import YoutubeSettings
from testbed.sources.youtube import metadata
from testbed.sources.youtube.api import YoutubeApi
from testbed.sources.youtube.pool import Pool, described, most_units
from testbed.study.catalogs import stored
from testbed.study.catalogs.gathering import gather_catalog
from testbed.study.catalogs.parallel import Progress
from testbed.study.folder import Study

Tell = Callable[[str], None]


def fetch_pool(study: Study, settings: YoutubeSettings, tell: Tell, progress: Progress) -> None:
    api = YoutubeApi(metadata.journal_file(study.root))
    pool = Pool(api, metadata.request_of(study.settings)["regions"])
    tell(
        f"Fetching from YouTube with at most {most_units(settings, len(pool.regions)):,} of the "
        f"day's 10,000 units, and {settings.search_budget} of its 100 searches."
    )
    pool.add_charts()
    if empty := [region for region, chart in pool.charts.items() if not chart]:
        raise StudyError(f"YouTube's chart for {', '.join(empty)} has no playable video.")
    pool.widen(settings, progress)
    _store(study, pool)
    metadata.write_pool(study.root, study.settings, pool.charts, pool.members)
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in pool.dropped.most_common())
    tell(
        f"Kept {len(pool.videos):,} videos, for {api.units:,} units and {api.searches} searches."
        + (f" Left out: {dropped}." if dropped else "")
    )


def refresh(study: Study) -> list[str]:
    """Renew titles and counts and keep the version. Returns the ids that no longer play."""
    _require_fetched_catalog(study)
    known = metadata.pool_ids(study.root)
    api = YoutubeApi(metadata.journal_file(study.root))
    pool = Pool(api, metadata.request_of(study.settings)["regions"])
    pool.add_ids(known)
    if not pool.videos:
        metadata.journal_file(study.root).unlink()
        raise StudyError("YouTube calls none of the videos playable, so nothing was changed.")
    dead = [video for video in known if video not in pool.videos]
    with stored.needing_room(study), study.lock():
        is_built_on_it = study.settings.youtube and metadata.has_pool(study.root, study.settings)
        if is_built_on_it and not metadata.has_choices(study.root):
            built = gather_catalog(study).built
            metadata.keep_choices(study.root, built.catalog, built.channels, study.settings)
        _store(study, pool, dead)
        # The built catalog holds the old titles and counts too.
        stored.forget_catalog(study)
        if is_built_on_it:
            stored.save_listing(study, gather_catalog(study).listing)
    return dead


def purge(study: Study) -> None:
    """Delete titles, tags and counts. Sessions and versions stay, so exports still work."""
    _require_fetched_catalog(study)
    with study.lock():
        metadata.delete_metadata(study.root)
        stored.forget_catalog(study)


def check_charts(regions: list[str]) -> dict[str, int]:
    """The number of playable videos in each region's chart. Nothing is stored."""
    pool = Pool(YoutubeApi(), regions)
    pool.add_charts()
    return {region: len(chart) for region, chart in pool.charts.items()}


def _require_fetched_catalog(study: Study) -> None:
    if not (study.settings.youtube or metadata.pool_file(study.root).exists()):
        raise StudyError(
            "This study has no [youtube] table, so qosrec has fetched nothing for it. "
            "Tables that you supplied are yours to renew or delete."
        )


def _store(study: Study, pool: Pool, dead: Collection[str] = ()) -> None:
    videos = {video: described(item) for video, item in pool.videos.items()}
    metadata.update_dead(study.root, videos, dead)
    metadata.write_metadata(study.root, videos, pool.api.oldest_answer)
