"""Commands that make a study and its catalog."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from analysis.notes import listed
from testbed.cli import options
from testbed.cli.console import note, print_table, progress_bar

if TYPE_CHECKING:
    from recommender.streaming.links import Links
    from testbed.study.building import Build
    from testbed.study.folder import Study

MOST_EXPLAINED = 100


def up_to_date(
    study: "Study", *, force: bool = False, media: bool = False, addresses: bool = False
) -> "Build":
    """Build what is stale, with progress.

    `media` readies the study for serving: it decodes new files and converts them. `addresses`
    decodes them too, and contacts each video's host.
    """
    from testbed.cli import videos
    from testbed.study.building import build
    from testbed.study.catalogs.playable import Checks
    from testbed.study.versions.likeness import alike_arms

    checks = Checks.ADDRESSES if addresses else Checks.EVERY_FRAME if media else Checks.QUICK
    with progress_bar("Building the catalog") as progress:
        made = build(study, force=force, tell=note, progress=progress, checks=checks)
    for sentence in alike_arms(made.version):
        note(sentence)
    if checks > Checks.QUICK:
        videos.prepare_cards_and_warn(study, made)
    if media:
        earlier = videos.versions_under_way(study, made.version)
        videos.prepare_with_progress(study, [made.version, *earlier])
    return made


def _some(names: list[str]) -> str:
    return f": {listed(names)}" if names else ""


def _out_of_reach(videos: list[str]) -> str:
    return f"Out of a session's reach without nudging: {len(videos):,}{_some(videos)}"


@click.command()
@click.argument("study", type=options.FOLDER)
@click.option(
    "--media", type=options.EXISTING_FOLDER, help="Make a catalog of this folder's videos."
)
@click.option(
    "--generate",
    type=click.IntRange(2, 2_000_000),
    help="Make up this many videos, to simulate on.",
)
def init(study: Path, media: Path | None, generate: int | None) -> None:
    """Start a study: a commented study.toml, and a catalog."""
    from testbed.study.catalogs.checking import unreachable_videos
    from testbed.study.creating import create_study
    from testbed.study.folder import Study

    if media and generate:
        raise click.UsageError("Give --media or --generate, not both.")
    create_study(study, media, generate)
    click.echo(f"Wrote {study / 'study.toml'}.")
    if media:
        version = up_to_date(Study.open(study)).version
        if unreachable := unreachable_videos(version):
            note(
                f"{_out_of_reach(unreachable)}\nNo short chain of related lists leads to them from "
                "a trending video. Mark them in a trending column, or raise session.views."
            )
        click.echo(
            f"Listed {len(version.ids):,} videos in {study / 'videos.csv'}. Titles and tags there "
            f"decide what is related.\nNext: qosrec serve {study}"
        )
    elif generate:
        click.echo(f"Next: qosrec simulate {study} --sessions 10000 --out simulated")
    else:
        click.echo(f"Next: add {study / 'videos.csv'}, or name a source under [catalog].")


@click.group()
def catalog() -> None:
    """Build or check a study's catalog."""


@catalog.command("build")
@options.study
@click.option("--refetch", is_flag=True, help="Ask YouTube for new charts, though some are stored.")
def build_catalog(study: Path, refetch: bool) -> None:
    """Build the catalog, related lists, caches and estimates, and convert the videos."""
    from testbed.cli.videos import prepare_with_progress
    from testbed.sources.youtube.metadata import has_pool
    from testbed.study.catalogs.youtube import fetch_pool
    from testbed.study.folder import Study

    opened = Study.open(study)
    if (youtube := opened.settings.youtube) and (
        refetch or not has_pool(opened.root, opened.settings)
    ):
        with progress_bar("Fetching from YouTube") as progress:
            fetch_pool(opened, youtube, note, progress)
    made = up_to_date(opened, force=True, addresses=True)
    prepare_with_progress(opened, [made.version])
    click.echo(
        f"Version {made.version.id}: {len(made.version.ids):,} videos, and "
        f"{len(made.version.graph.related):,} related entries from {made.built.related_from}."
    )
    _say_if_only_for_simulation(made)


@catalog.command("check")
@options.study
def check(study: Path) -> None:
    """Report unplayable files, dead ends, the cached share and what nudging changes."""
    from testbed.settings.translations import missing_texts_warnings
    from testbed.study.catalogs.checking import check_catalog
    from testbed.study.folder import Study

    opened = Study.open(study)
    made = up_to_date(opened, addresses=True)
    found = check_catalog(opened, made)
    lines = [f"{found.videos:,} videos, with related lists from {found.related_from}."]
    if not made.version.source_kinds:
        lines.append("None can be played, so the study serves only for simulation and bots.")
    lines.append(f"Unplayable: {len(found.unplayable):,}")
    lines += [f"  {video}: {why}" for video, why in list(found.unplayable.items())[:MOST_EXPLAINED]]
    if found.doubts:
        lines.append(f"May not work for everyone: {len(found.doubts):,}")
        lines += [f"  {video}: {why}" for video, why in list(found.doubts.items())[:MOST_EXPLAINED]]
    if found.unlisted_files:
        lines.append(f"Files that the table does not list{_some(found.unlisted_files)}")
    lines.append(
        f"Dead ends, with no related video: {len(found.dead_ends):,}{_some(found.dead_ends)}"
    )
    lines.append(f"Related lists shorter than a slate: {found.short_lists:,}")
    lines.append(_out_of_reach(found.unreachable))
    if found.edges_outside:
        lines.append(f"Related entries dropped as outside the catalog: {found.edges_outside:,}")
    lines += [
        f"{name.replace('_', ' ').capitalize()}: {n:,}" for name, n in found.fallbacks.items()
    ]
    click.echo("\n".join(lines + missing_texts_warnings(opened.settings)))
    print_table(
        ["Regions", "Trending", "Cached share"],
        [
            (name, found.trending[name], f"{share:.1%}")
            for name, share in found.cached_share.items()
        ],
    )
    print_table(
        ["Arm", "Slates changed", "Slots nudged", "Slots cached", "Slots unrelated"],
        [
            (arm, *(f"{s:.0%}" for s in vars(shares).values()))
            for arm, shares in found.nudging.items()
        ],
    )
    if (network := opened.settings.network) and (networks := made.version.networks):
        if network.access:
            _print_traces(
                "Access trace", networks.access_names, networks.access, network.access_scale
            )
        if network.traces:
            _print_traces("Trace", networks.names, networks.links, network.scale)
    _say_if_only_for_simulation(made)


def _print_traces(title: str, names: list[str], links: "Links", scale: float) -> None:
    from testbed.study.versions.playback.networks import lengths_and_rates

    traces = zip(names, lengths_and_rates(links), strict=True)
    print_table(
        [title, "Length in s", "Mean kbps" + ", scaled" * (scale != 1)],
        [(name, f"{length_s:,.1f}", f"{kbps:,.0f}") for name, (length_s, kbps) in traces],
    )


def _say_if_only_for_simulation(made: "Build") -> None:
    from testbed.study.catalogs.checking import cannot_switch

    if problem := cannot_switch(made.version):
        note(f"This study can be simulated but not served. {problem}")


@click.group()
def youtube() -> None:
    """Check a YouTube key, or refresh or purge YouTube's data."""


@youtube.command("check")
@options.study
def check_youtube(study: Path) -> None:
    """Check the key and each region's chart, for up to 4 units a region."""
    from testbed.sources.youtube.metadata import request_of
    from testbed.study.catalogs.youtube import check_charts
    from testbed.study.folder import Study

    charts = check_charts(request_of(Study.open(study).settings)["regions"])
    click.echo("The key works.")
    print_table(["Region", "Playable videos in its chart"], charts.items())


@youtube.command("refresh")
@options.study
def refresh_youtube(study: Path) -> None:
    """Renew titles for 30 more days. The study's version stays."""
    from testbed.study.catalogs.youtube import refresh
    from testbed.study.folder import Study

    gone = refresh(Study.open(study))
    click.echo("Refreshed. A running server shows the new titles once it is restarted.")
    if gone:
        click.echo(f"{len(gone):,} videos no longer play, and are no longer offered.")


@youtube.command("purge")
@options.study
def purge_youtube(study: Path) -> None:
    """Delete YouTube's titles, tags and counts. Ratings and exports are untouched."""
    from testbed.study.catalogs.youtube import purge
    from testbed.study.folder import Study

    purge(Study.open(study))
    click.echo("Purged.")


COMMANDS: list[click.Command] = [init, catalog, youtube]
