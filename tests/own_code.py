"""The examples of a researcher's own classes, for studies in tests."""

import shutil

from tests.processes import ROOT

EXAMPLES = ROOT / "examples" / "extending"


def custom(reference, **more):
    # Tests share two cores, so none of them may depend on the usual time limit.
    return {"policy": "custom", "class": reference, "time_limit_s": 30} | more


HISTORY, BANDIT = custom("history.py:FollowsTheViewer"), custom("bandit.py:PlaysWell")


def add_examples(folder):
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
    return folder
