"""Makes a catalog from the sources that a study names."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from recommender.catalog.catalog import Catalog, trending_among
from recommender.catalog.generator import generate_catalog
from recommender.catalog.graph import RelatedGraph
from recommender.catalog.similarity import related_by_text
from testbed.errors import StudyError
from testbed.settings.study import DEFAULT_REGIONS
from testbed.sources.media import list_folder
from testbed.sources.related import graph_within, read_crawl, read_related
from testbed.sources.source import parse_all
from testbed.sources.videos import read_videos, video_frame
from testbed.sources.youtube.metadata import chosen_channels, pool_files, read_pool
from testbed.study.catalogs.parallel import Progress
from testbed.study.catalogs.playable import Checks, playable_videos
from testbed.study.catalogs.stored import TEXT_SIMILARITY, BuiltCatalog, Listing
from testbed.study.folder import Study


@dataclass(frozen=True)
class Gathered:
    built: BuiltCatalog
    listing: dict[str, Listing]
    inputs: list[Path]
    settled: Checks


def gather_catalog(
    study: Study, progress: Progress = lambda done, total: None, checks: Checks = Checks.QUICK
) -> Gathered:
    settings = study.settings.catalog
    rows, edges, graph, inputs = _read_sources(study)
    videos = rows.group_by("id", maintain_order=True).agg(pl.all().drop_nulls().first())
    playable = playable_videos(study, videos, progress, checks)
    videos = playable.videos
    inputs += playable.files
    if settings.related:
        inputs.append(study.input(settings.related, "catalog.related"))
        edges = read_related(inputs[-1], settings.columns)

    edges_outside = 0
    if edges is not None:
        graph, edges_outside = graph_within(videos["id"], edges)
        related_from = settings.related or "the crawl"
        if edges.height and not graph.related.size and videos.height > 1:
            raise StudyError(f"No pair of ids in {related_from} is in the catalog.")
    elif graph is None:
        words = pl.concat_str("title", "tags", "category", separator=" ", ignore_nulls=True)
        texts = videos.select(words).to_series().to_list()
        graph, related_from = related_by_text(texts, settings.related_length), TEXT_SIMILARITY
    else:
        related_from = "the generator" if settings.generate else TEXT_SIMILARITY

    numbers = (videos[name].to_numpy(writable=True) for name in ("views", "duration_s"))
    catalog = Catalog(videos["id"].to_list(), graph, *numbers)
    sources, hosts = (videos[name].fill_null("").to_list() for name in ("source", "host"))
    trending, members = _regions(study, rows, catalog)
    labels = videos.select(pl.col("channel", "category").rank("dense").cast(pl.Int32).fill_null(-1))
    channels, categories = (column.to_numpy(writable=True) for column in labels)
    shown = videos.drop_nulls("title").select("id", "title", pl.coalesce("channel", "category"))
    built = BuiltCatalog(
        catalog,
        parse_all(sources),
        hosts,
        trending,
        related_from,
        edges_outside,
        playable.left_out,
        members,
        chosen_channels(study.root, channels) if study.settings.youtube else channels,
        categories,
        playable.doubts,
        playable.clips,
        playable.thumbnails,
        b"" if study.settings.youtube else _texts(videos),
    )
    return Gathered(
        built,
        {video: Listing(title, byline or "") for video, title, byline in shown.iter_rows()},
        inputs,
        playable.settled,
    )


def _texts(videos: pl.DataFrame) -> bytes:
    given = (name for name in ("title", "tags", "category") if videos[name].is_not_null().any())
    return json.dumps({name: videos[name].to_list() for name in given}).encode()


def _read_sources(
    study: Study,
) -> tuple[pl.DataFrame, pl.DataFrame | None, RelatedGraph | None, list[Path]]:
    """Rows of videos; their edges or their graph, if the source has them; and the files read."""
    settings = study.settings.catalog
    if study.settings.youtube:
        rows, graph = read_pool(study.root, study.settings)
        return rows, None, graph, pool_files(study.root)
    if settings.generate:
        made = generate_catalog(
            settings.generate, settings.related_length, seed=study.settings.seed
        )
        rows = video_frame({"id": made.ids, "views": made.views, "duration_s": made.duration_s})
        return rows, None, made.graph, []
    if settings.crawl:
        crawl = study.input(settings.crawl, "catalog.crawl")
        return *read_crawl(crawl), None, [crawl]
    if settings.media and not settings.videos:
        folder = study.input(settings.media, "catalog.media")
        return list_folder(folder, skip=study.built), None, None, []
    if not settings.videos and not (study.root / "videos.csv").exists():
        raise StudyError(
            f"{study.root} has no videos.csv. Add one, or set one of videos, media, crawl and "
            "generate under [catalog] in study.toml."
        )
    names = settings.videos or "videos.csv"
    paths = [
        study.input(n, "catalog.videos") for n in ([names] if isinstance(names, str) else names)
    ]
    return pl.concat(read_videos(path, settings.columns) for path in paths), None, None, paths


def _regions(
    study: Study, rows: pl.DataFrame, catalog: Catalog
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Each region's trending videos, which are those marked or else its most viewed, and its own
    videos unless those are all. A row with no region is in all of them."""
    rows = rows.select(
        "trending",
        video=pl.col("id").cast(pl.Enum(catalog.ids), strict=False).to_physical(),
        region=pl.col("region"),
    ).drop_nulls("video")
    named = rows["region"].drop_nulls().unique(maintain_order=True).to_list()
    named = list({name.casefold(): name for name in reversed(named)}.values())[::-1]
    count = study.settings.catalog.trending
    trending, members = {}, {}
    for region in study.settings.regions or named or DEFAULT_REGIONS:
        own = rows["region"].str.to_lowercase() == region.lower()
        there = rows.filter(own.fill_null(True))
        if there.is_empty():
            raise StudyError(f"No video is in region {region}. The catalog has {', '.join(named)}.")
        marked = there.filter("trending")["video"].unique(maintain_order=True).to_numpy()
        videos = there["video"].unique().sort().to_numpy().astype(np.int32)
        chosen = marked[:count] if len(marked) else trending_among(catalog.views, videos, count)
        trending[region] = chosen.astype(np.int32)
        if len(videos) < len(catalog):
            members[region] = videos
    return trending, members
