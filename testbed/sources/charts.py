"""What a table of YouTube's trending videos leaves unsaid: its region and its categories' names."""

import re
from pathlib import Path

from analysis import notes

CATEGORIES = {
    "1": "Film & Animation",
    "2": "Autos & Vehicles",
    "10": "Music",
    "15": "Pets & Animals",
    "17": "Sports",
    "19": "Travel & Events",
    "20": "Gaming",
    "22": "People & Blogs",
    "23": "Comedy",
    "24": "Entertainment",
    "25": "News & Politics",
    "26": "Howto & Style",
    "27": "Education",
    "28": "Science & Technology",
    "29": "Nonprofits & Activism",
}
_FILLER = r"(?i)youtube|trending|videos|charts?|data|\bmy\b(?=.)"
_OTHER_NAMES = {"uk": "GB", "usa": "US"}


def region_of_chart(path: Path) -> str | None:
    """The code of the country in a name such as USvideos, us_trending or Brazil."""
    if code := re.search(r"(?<![A-Za-z])([A-Z]{2})(?![A-Z])(?:videos|[^a-z]|$)", path.stem):
        return code[1]
    from babel import Locale

    countries = {c: name for c, name in Locale("en").territories.items() if c.isalpha()}
    codes = {_letters(spelt): c for c, name in countries.items() for spelt in (c, name)}
    region = (codes | _OTHER_NAMES).get(_letters(re.sub(_FILLER, "", path.stem.replace("_", " "))))
    notes.tell(
        path.name,
        f"Read as the chart of {region} ({countries[region]})."
        if region
        else "Its name shows no country, so its videos trend in every region. "
        "For one region, name it as in US.csv, or add a region column.",
    )
    return region


def _letters(text: str) -> str:
    return re.sub(r"[\W\d_]+", "", text.casefold())
