"""Commands for a study that has participants. All are safe while it is being served."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from analysis.notes import listed
from testbed.cli import options
from testbed.cli.console import note, progress_bar
from testbed.cli.studies import up_to_date
from testbed.errors import StudyError

if TYPE_CHECKING:
    from testbed.fieldwork.copies import Roll
    from testbed.store.database import Database

SCRUB_WAIT_S = 20
out_file = options.out_file(required=True, help="File to write.")


@click.command()
@options.study
@options.out_folder
@options.file_format
@options.include_test
@click.option("--include-private", is_flag=True, help="Also recruiter ids and free text.")
def export(study: Path, out: Path, **choices: Any) -> None:
    """Write a study's dataset."""
    from testbed.fieldwork.export import export_study
    from testbed.study.folder import Study

    with progress_bar("Exporting") as progress:
        done = export_study(Study.open(study), out, progress=progress, **choices)
    counts = ", ".join(f"{done.rows[table]:,} {table}" for table in ("sessions", "views", "events"))
    click.echo(f"Wrote {counts} to {out}.")
    if done.tests_left_out:
        click.echo(f"Left out {done.tests_left_out:,} previews and bots; --include-test adds them.")


@click.command()
@options.study
@click.password_option(help="Asked for if left out.")
def password(study: Path, password: str) -> None:
    """Set the dashboard's password."""
    from testbed.fieldwork.password import set_password
    from testbed.study.folder import Study

    set_password(Study.open(study), password)
    click.echo("The password is set. Log in at /dashboard/ on the study's site.")


@click.command()
@click.argument("action", type=click.Choice(["open", "close"]))
@options.study
def entry(action: str, study: Path) -> None:
    """Open or close a study to newcomers. Those who have started can finish."""
    from testbed.sessions.joining.entry import set_entry_closed
    from testbed.store.database import open_database
    from testbed.study.folder import Study

    with open_database(Study.open(study)) as database:
        set_entry_closed(database, action == "close")
    click.echo("Entry is closed." if action == "close" else "Entry is open, up to any cap.")


@click.command()
@options.study
@out_file
def payments(study: Path, out: Path) -> None:
    """List whom to pay, with no arm, rating or screening flag."""
    from testbed.fieldwork.copies import write_payments
    from testbed.fieldwork.payments import payment_list
    from testbed.store.database import existing_database
    from testbed.study.folder import Study

    opened = Study.open(study)
    with existing_database(opened) as database:
        people = payment_list(opened, database)
        write_payments(people, opened, database, out)
    click.echo(f"Wrote {people.height:,} participants to {out}; {people['pay'].sum():,} to pay.")


@click.command()
@options.study
@click.argument("participant")
@click.confirmation_option(prompt="Erase this participant's answers for good?")
def withdraw(study: Path, participant: str) -> None:
    """Erase one PARTICIPANT, named by recruiter id, completion code or session id."""
    from testbed.sessions.joining import withdrawal
    from testbed.store.database import existing_database
    from testbed.store.overview import find_participants
    from testbed.study.folder import Study

    opened = Study.open(study)
    with existing_database(opened) as database:
        database.finish_scrubbing()
        with database.read() as connection:
            found = find_participants(connection, participant, 0)
        if len(found) != 1:
            raise StudyError(
                f"{'Several sessions match' if found else 'No session matches'} {participant}."
            )
        withdrawal.withdraw(opened, database, found[0].token)
        _await_scrub(database)
    click.echo("Erased. Earlier exports and backups still hold their answers.")


def _await_scrub(database: "Database") -> None:
    deadline = time.monotonic() + SCRUB_WAIT_S
    with progress_bar("Clearing the database's files"):
        while not database.finish_scrubbing():
            if time.monotonic() > deadline:
                raise StudyError(
                    f"The session is deleted, but traces of it stay in {database.place} while "
                    "another program is reading that, or the disk is full. Close the program or "
                    "make room, and run this again."
                )
            time.sleep(0.2)


@click.command()
@options.study
def privacy(study: Path) -> None:
    """Print what a study stores about people, for an ethics form."""
    from testbed.fieldwork.privacy import privacy_statement
    from testbed.study.folder import Study

    click.echo(privacy_statement(up_to_date(Study.open(study)).version))


@click.command()
@options.study
@out_file
def backup(study: Path, out: Path) -> None:
    """Write a consistent backup as one zip file, and prove it. It holds no video."""
    from testbed.fieldwork.backups import back_up
    from testbed.study.folder import Study

    with progress_bar("Backing up") as progress:
        held = back_up(Study.open(study), out, progress)
    click.echo(
        f"Wrote {out}, after a trial restore and export.\nIt holds {_sessions(held.roll)}, "
        f"{len(held.versions):,} version(s), and {listed(held.files)}.\n"
        f"It does not hold {listed(['any video', *held.left_out])}.\n"
        "Guard it as personal data."
    )


@click.command()
@click.argument("backup", type=options.EXISTING_FILE)
@click.argument("study", type=options.FOLDER)
@click.option(
    "--database",
    metavar="URL|sqlite",
    help="An empty PostgreSQL database for the rows, or sqlite.  "
    "[default: the study's own, or SQLite if that is in use]",
)
def restore(backup: Path, study: Path, database: str | None) -> None:
    """Restore a backup into a new folder."""
    from testbed.fieldwork import backups

    with progress_bar("Restoring"):
        restored = backups.restore(backup, study, database)
    click.echo(f"Restored {_sessions(restored.roll)} to {study}.")
    for line in restored.notes:
        note(line)
    if missing := restored.missing_videos:
        note(
            f"{len(missing):,} video(s) are missing, since a backup holds none. Before you serve "
            f"the study, copy them to {restored.media}: {listed(missing)}"
        )


@click.command("start-afresh")
@options.study
@click.confirmation_option(prompt="Go on without this study's earlier sessions?")
def start_afresh(study: Path) -> None:
    """Give a study whose database is lost, or was removed on purpose, an empty one."""
    from testbed.store import database
    from testbed.study.folder import Study

    for file in database.start_afresh(Study.open(study)):
        click.echo(f"Kept what was left as {file}.")
    click.echo("The study has a new, empty database. Give its exports and backups new names.")


def _sessions(roll: "Roll") -> str:
    tests = f" ({len(roll.tests):,} of them previews and bots)" if roll.tests else ""
    return f"{len(roll.everyone):,} sessions{tests}"


COMMANDS: list[click.Command] = [
    export,
    password,
    entry,
    payments,
    withdraw,
    privacy,
    backup,
    restore,
    start_afresh,
]
