"""Why a participant's request is turned down."""


class Refused(Exception):
    """The request does not fit the session. `word` is the key of the text that says so."""

    def __init__(self, word: str = "error", status: int = 400) -> None:
        super().__init__(word)
        self.word, self.status = word, status


class NoSession(Exception):
    """Nobody has consented with this cookie, or they have withdrawn."""
