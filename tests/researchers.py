"""A helper that uses the dashboard as a browser would."""

import re
import time

from testbed.fieldwork.password import set_password
from testbed.study.folder import Study
from tests.studies import Participant, write_study

PASSWORD = "a long enough phrase"


def write_guarded_study(folder, **settings):
    set_password(Study.open(write_study(folder, **settings)), PASSWORD)
    return folder


def text_of(page):
    return " ".join(re.sub(r"<[^>]+>", " ", page).split())


class Researcher(Participant):
    def __init__(self, app):
        super().__init__(app, "/dashboard/")
        self.send(password=PASSWORD)

    def sees(self, query=""):
        return text_of(self.open(f"/dashboard/{query}").page)

    def order(self, name, **choices):
        """The address at which to wait."""
        answer = self.open("/dashboard/").post(f"/dashboard/download/{name}", **choices)
        assert answer.status_code == 303, answer.status
        return answer.location

    def fetch(self, address):
        """The file, or else the page that says why there is none."""
        while 'id="preparing"' in self.open(address).page:
            time.sleep(0.1)
        link = self.find(r'id="file" href="([^"]*)"')
        return self.client.get(link, buffered=True) if link else self.response
