"""What a study stores about people, in words for an ethics form."""

from urllib.parse import urlsplit

from testbed.study.versions.version import Version


def privacy_statement(version: Version) -> str:
    settings = version.settings
    parameter = settings.recruitment.id_parameter
    stored = [
        "A random session id, the experimental condition, and a completion code.",
        "When they consented, when each video opened and closed, and when they were last active.",
        "The language of the pages, and whether the device is a phone, tablet or computer.",
        "The videos that they were offered and chose, and their four ratings of each.",
        "Player events: play, pause, position, stalls, errors, and spells with the tab hidden.",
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
    if "youtube" in version.source_kinds:
        others.append(
            "YouTube (Google) serves the player and thumbnails after consent. It receives the IP "
            "address and viewing activity, and may set cookies and show adverts."
        )
    hosts = {urlsplit(s[4:]).hostname or "" for s in version.sources if s.startswith("url:")}
    if hosts:
        others.append(f"Videos load from {', '.join(sorted(hosts))}, which see the IP address.")
    if address := settings.recruitment.completion_url:
        others.append(f"At the end, a link leads to {urlsplit(address).hostname}.")

    database = "a PostgreSQL database" if settings.server.database else "the file study.db"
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
            "Unsent events, comments and the place in each video, until the tab closes.",
        ],
        "Third parties": others or ["None. Every request goes to the study's own server."],
        "Storage and erasure": [
            f"Data lies in {database}, until the researcher deletes it.",
            "A participant can withdraw from any page, or ask the researcher to. That erases "
            "their session and leaves only a count. Earlier exports and backups are not changed.",
        ],
    }
    parts = [f'# What "{settings.text(settings.title)}" stores about people']
    for heading, lines in sections.items():
        parts.append(f"## {heading}\n\n" + "\n".join(f"- {line}" for line in lines))
    return "\n\n".join(parts)
