"""The viewer model: a few fitted parameters, in a small JSON file."""

import json
import math
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from recommender.quality.star_map import StarMap, star_map_through
from testbed.errors import StudyError

FORMAT_VERSION = 2
MAX_BYTES = 100_000
DEFAULT_FILE = Path(__file__).with_name("paper_viewers.json")
# What each rating depends on, besides the person. `impairment` runs from 0 for smooth playback
# to 1, and `nudged_share` is that of the slate beside the video.
PREDICTORS = {
    "interest": (),
    "qos": ("impairment",),
    "qor": ("nudged_share",),
    "qoe": ("qos", "interest", "min"),
}
Chance = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class RatingModel(_Part):
    """An ordered probit with a random intercept for each person.

    stars = 1 + the number of cuts below (weights . predictors + person + noise), where noise is
    standard normal and person is normal with deviation `person_sd`.
    """

    cuts: tuple[float, float, float, float]
    person_sd: float = Field(ge=0, le=10)
    weights: dict[str, Annotated[float, Field(ge=-50, le=50)]]

    @model_validator(mode="after")
    def cuts_rise(self) -> Self:
        if sorted(self.cuts) != list(self.cuts):
            raise ValueError("cuts must rise")
        return self

    def mean(self, latent: np.ndarray) -> np.ndarray:
        from scipy.special import ndtr

        return 1 + ndtr((latent[:, None] - self.cuts) / np.hypot(1, self.person_sd)).sum(axis=1)

    def shift_for(self, stars_lost: np.ndarray) -> np.ndarray:
        """The change on the latent scale that lowers the mean rating by so many stars."""
        shifts = np.linspace(-8, 8, 1601) * np.hypot(1, self.person_sd)
        means = self.mean(shifts)
        return np.interp(self.mean(np.zeros(1)) - stars_lost, means, shifts) * (stars_lost != 0)


class StarScale(_Part):
    """As in StarMap."""

    level: float = Field(ge=1, le=5)
    slope: float = Field(ge=0, le=100)


def star_map_of_curve(curve: dict[str, float]) -> StarMap:
    """Models of version 1 have stars = 1 + (best - 1) exp(-decay x stall ratio). This agrees with
    that on flawless playback, and on the paper's beat."""
    best = curve["best"]
    return star_map_through(best, 1 + (best - 1) * math.exp(-curve["decay"] / 8))


class ViewerModel(_Part):
    """`qoe_shares` are those of 1 to 5 stars in the views on which `quit_later` was measured.

    `quit_last` is the chance of leaving during the last view. `rated_before_quitting` has the share
    of quitters who gave each rating first. Models of version 1 have neither.
    `not_fitted` names the parts that the data could not fix, and that kept their default.
    """

    format: Literal["qosrec-viewer-model"] = "qosrec-viewer-model"
    version: int = FORMAT_VERSION
    fitted_to: str
    method: str
    sessions: int
    views: int
    ratings: dict[str, RatingModel]
    stars: StarScale
    position_weights: list[Positive] = Field(min_length=1)
    nudged_odds: Positive
    watched_odds: Positive
    quit_first: Chance
    quit_later: Chance
    quit_last: Chance = 0.0
    rated_before_quitting: tuple[Chance, Chance, Chance, Chance] = (0.0, 0.0, 0.0, 0.0)
    qoe_shares: tuple[Chance, Chance, Chance, Chance, Chance]
    not_fitted: list[str] = []

    @model_validator(mode="after")
    def ratings_are_whole(self) -> Self:
        given = {name: set(rating.weights) for name, rating in self.ratings.items()}
        if given != {name: set(predictors) for name, predictors in PREDICTORS.items()}:
            raise ValueError(f"ratings and their weights must be {PREDICTORS}")
        return self

    def star_map(self) -> StarMap:
        return StarMap(**self.stars.model_dump())


def load_viewers(path: str | Path = DEFAULT_FILE) -> ViewerModel:
    """By default, the fit to the paper's logs."""
    path = Path(path)
    if path.stat().st_size > MAX_BYTES:
        raise StudyError(f"{path} is too large to be a viewer model.")
    try:
        content = json.loads(path.read_bytes())
        if content.get("format") != "qosrec-viewer-model":
            raise ValueError("it is another kind of file")
        if content["version"] > FORMAT_VERSION:
            raise ValueError("it was written by a newer qosrec")
        if "decay" in content["stars"]:
            content["stars"] = star_map_of_curve(content["stars"])._asdict()
        return ViewerModel.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise StudyError(f"{path} is no usable viewer model: {place}: {first['msg']}.") from error
    except (
        ValueError,
        AttributeError,
        KeyError,
        TypeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise StudyError(f"{path} is no usable viewer model: {error}.") from error
