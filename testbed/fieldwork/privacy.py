"""What a study stores about people, in words for an ethics form."""

from urllib.parse import urlsplit

from testbed.sources.source import SourceKind
from testbed.study.versions.version import Version

_SQLITE_ERASURE = (
    "The database's file is then rebuilt and its log emptied, so neither holds the erased data. "
    "If another program is reading the database, that happens as soon as it has finished. The "
    "disk beneath, and any snapshots of it, may keep old blocks."
)
_POSTGRES_ERASURE = (
    "No query can read the erased rows, but PostgreSQL keeps their bytes in its table files until "
    "the space is reused or VACUUM FULL is run, and in its write-ahead log (WAL) until that is "
    "recycled. WAL archives, replicas and the server's own backups keep them for as long as its "
    "administrator does."
)


def privacy_statement(version: Version) -> str:
    settings = version.settings
    parameter = settings.recruitment.id_parameter
    stored = [
        "A random session id, the experimental condition, and a completion code.",
        "When they consented, when each video opened and closed, and when they were last active.",
        "The language of the pages, and whether the device is a phone, tablet or computer.",
        "The videos that they were offered and chose, and their four ratings of each.",
        "Player events: play, pause, position, stalls, picture quality, seeks, changes of speed, "
        "errors, and spells with the tab hidden.",
    ]
    private: list[str] = []
    if len(version.regions) > 1:
        stored.append("The region that they pick from a list.")
    for question in settings.questions:
        line = f'Their answer to "{settings.text(question.text)}"'
        (stored if question.options else private).append(line)
    if settings.session.comment:
        private.append("Optional free-text comments on each video.")
    if parameter:
        private.append(f"The recruiter's id for them ({parameter}), which identifies a person.")

    others = []
    if SourceKind.YOUTUBE in version.source_kinds:
        others.append(
            "YouTube (Google) serves the player and thumbnails after consent. It receives the IP "
            "address and viewing activity, and may set cookies and show adverts."
        )
    hosts = {urlsplit(place).hostname or "" for place in version.places(SourceKind.URL)}
    if hosts:
        others.append(f"Videos load from {', '.join(sorted(hosts))}, which see the IP address.")
    if address := settings.recruitment.completion_url:
        others.append(f"At the end, a link leads to {urlsplit(address).hostname}.")

    on_postgres = bool(settings.server.database)
    database = "a PostgreSQL database" if on_postgres else "the file study.db"
    sections = {
        "Stored for each participant, after consent": stored,
        "Also stored, but left out of exports unless asked for": private or ["Nothing."],
        "Not stored": [
            "Names, e-mail addresses, IP addresses and browser identification strings. To limit "
            "the rate of entries, a count is kept for a minute under 16 bits of a keyed hash of "
            "the address, and is linked to no session. A proxy in front may keep its own logs."
        ],
        "In the participant's browser": [
            "One first-party cookie with two random tokens, for 30 days.",
            "In its local storage, the place in the current video, its stars, and any answers "
            "not yet sent.",
            "A comment that they are typing, until the tab closes.",
        ],
        "Third parties": others or ["None. Every request goes to the study's own server."],
        "Storage and erasure": [
            f"Data lies in {database}, until the researcher deletes it.",
            "A participant can withdraw from any page, or ask the researcher to. That erases "
            "their session. Earlier exports and backups are not changed.",
            _POSTGRES_ERASURE if on_postgres else _SQLITE_ERASURE,
            *_kept_after_withdrawal(bool(parameter)),
        ],
    }
    parts = [f'# What "{settings.text(settings.title)}" stores about people']
    for heading, lines in sections.items():
        parts.append(f"## {heading}\n\n" + "\n".join(f"- {line}" for line in lines))
    return "\n\n".join(parts)


def _kept_after_withdrawal(has_recruiter_ids: bool) -> list[str]:
    known_by = "a keyed hash of the recruiter's id and " * has_recruiter_ids
    paid_by = "recruiter's id and " * has_recruiter_ids
    return [
        "After a withdrawal the study keeps a count by condition and study version. To refuse a "
        f"second entry, it also keeps {known_by}the random token from their cookie.",
        "So that someone who had finished, or otherwise earned their pay, can be paid, it keeps "
        f"their {paid_by}completion code, linked to no answer or condition.",
    ]
