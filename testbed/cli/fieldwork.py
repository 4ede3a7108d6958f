"""Commands for a study that has participants. All are safe while it is being served."""

from pathlib import Path
from typing import Any

import click

from testbed.cli import options
from testbed.cli.console import progress_bar
from testbed.cli.studies import up_to_date
from testbed.errors import StudyError

out_file = options.out_file(required=True, help="File to write.")


@click.command()
@options.study
@options.out_folder
@options.file_format
@options.include_test
@click.option("--include-private", is_flag=True, help="Also recruiter ids and free text.")
def export(study: Path, out: Path, **choices: Any) -> None:
    """Write a study's dataset."""
    from testbed.export import export_study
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
    from testbed.sessions.entry import set_entry_closed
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
    from analysis.tables import write_csv
    from testbed.fieldwork.payments import payment_list
    from testbed.store.database import open_database
    from testbed.study.folder import Study

    opened = Study.open(study)
    with open_database(opened) as database:
        people = payment_list(database, opened.settings.session.abandoned_after_s)
    write_csv(people, out)
    click.echo(f"Wrote {people.height:,} participants to {out}; {people['pay'].sum():,} to pay.")


@click.command()
@options.study
@click.argument("participant")
@click.confirmation_option(prompt="Erase this participant's answers for good?")
def withdraw(study: Path, participant: str) -> None:
    """Erase one PARTICIPANT, named by recruiter id, completion code or session id."""
    from testbed.sessions import entry
    from testbed.store.database import open_database
    from testbed.store.overview import find_participants
    from testbed.study.folder import Study

    with open_database(Study.open(study)) as database:
        with database.read() as connection:
            found = find_participants(connection, participant, 0)
        if len(found) != 1:
            raise StudyError(
                f"{'Several sessions match' if found else 'No session matches'} {participant}."
            )
        entry.withdraw(database, found[0].token)
    click.echo("Erased. Earlier exports and backups still hold their answers.")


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
    """Write a consistent backup as one zip file. It holds no video."""
    from testbed.fieldwork.backups import back_up
    from testbed.study.folder import Study

    back_up(Study.open(study), out)
    click.echo(f"Wrote {out}. It holds personal data and the study's secret.")


@click.command()
@click.argument("backup", type=options.EXISTING_FILE)
@click.argument("study", type=options.FOLDER)
def restore(backup: Path, study: Path) -> None:
    """Restore a backup into a new folder."""
    from testbed.fieldwork import backups

    click.echo(f"Restored {backups.restore(backup, study):,} sessions to {study}.")


COMMANDS: list[click.Command] = [
    export,
    password,
    entry,
    payments,
    withdraw,
    privacy,
    backup,
    restore,
]
