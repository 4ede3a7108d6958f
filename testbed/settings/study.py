"""The whole study file, and the checks that span its tables."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from recommender.streaming.player import DEFAULT_RULE, RULES
from testbed.settings.arms import IMPAIRMENTS, ArmSettings
from testbed.settings.delivery import DeliverySettings
from testbed.settings.fieldwork import (
    NAME,
    Question,
    RecruitmentSettings,
    ServerSettings,
    SessionSettings,
    Text,
)
from testbed.settings.network import NetworkSettings
from testbed.settings.section import Section, setting
from testbed.settings.simulation import SimulationSettings
from testbed.settings.videos import CacheSettings, CatalogSettings, YoutubeSettings
from testbed.settings.wording import Wording

FORMAT_VERSION = 1
DEFAULT_REGIONS = ["US", "BR", "GB", "FR", "GR", "IN", "JP"]
_BEAT = {"stall_every_s", "stall_ms"}
Name = Annotated[str, Field(pattern=NAME)]
Language = Annotated[str, Field(pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]{2,8})*$")]


class StudySettings(Section):
    format: int = setting(FORMAT_VERSION, "Version of this file's format.", ge=1)
    title: Text = setting("Video study", "Participants see it on every page.")
    seed: int = setting(0, "Seed of the arm order and of each session's draws.", ge=0, lt=2**63)
    regions: list[str] | None = setting(
        None,
        "Regions to pick from, as country codes or any names. By default those in the catalog, "
        "or else these seven. With one, nobody is asked.",
        example=DEFAULT_REGIONS,
        min_length=1,
        max_length=300,
    )
    language: Language = setting("en", "Language of [wording]. Add others under [translations].")
    catalog: CatalogSettings = CatalogSettings()
    youtube: YoutubeSettings | None = None
    cache: CacheSettings = CacheSettings()
    session: SessionSettings = SessionSettings()
    delivery: DeliverySettings = DeliverySettings()
    network: NetworkSettings | None = None
    arms: dict[Name, ArmSettings] = Field(
        {"related": ArmSettings(policy="related"), "bfs": ArmSettings(policy="bfs")},
        min_length=1,
        max_length=64,
    )
    questions: list[Question] = Field([], max_length=200)
    recruitment: RecruitmentSettings = RecruitmentSettings()
    server: ServerSettings = ServerSettings()
    simulation: SimulationSettings = SimulationSettings()
    wording: Wording = Wording()
    translations: dict[Language, Wording] = Field({}, max_length=100)

    @field_validator("format")
    @classmethod
    def format_is_known(cls, version: int) -> int:
        if version > FORMAT_VERSION:
            raise ValueError("this file was written for a newer qosrec; please upgrade")
        return version

    @field_validator("regions")
    @classmethod
    def regions_differ(cls, regions: list[str] | None) -> list[str] | None:
        if regions and (len(set(regions)) < len(regions) or not all(map(str.strip, regions))):
            raise ValueError("a region is empty or listed twice")
        return regions

    @model_validator(mode="after")
    def tables_agree(self) -> Self:
        catalog = self.catalog
        if self.youtube and (catalog.videos or catalog.media or catalog.crawl or catalog.generate):
            raise ValueError("[youtube] makes the catalog, so [catalog] must name no other source")
        for name, arm in self.arms.items():
            if (arm.qos_model or arm.true_qos) and not (self.network and self.network.table):
                raise ValueError(f"arms.{name}: qos_model and true_qos need network.table")
            self._check_playback(name)
        return self

    def _check_playback(self, arm: str) -> None:
        """No setting may be silently without effect."""
        delivery, network = self.delivery_in(arm), self.network
        changed = delivery.model_dump(exclude_defaults=True).keys()
        if network and (unused := changed & set(IMPAIRMENTS) - {"height_px"}):
            decided = "quality" if unused == {"quality"} else "stalls"
            raise ValueError(f"arms.{arm}: [network] decides the {decided}, not {min(unused)}")
        has_own_script = self.arms[arm].stalls is not None or self.arms[arm].quality
        own = self.arms[arm].model_dump(exclude_none=True).keys()
        beat = (own if has_own_script else own | changed) & _BEAT
        if beat and delivery.stall_ms and not delivery.script.is_beat:
            raise ValueError(
                f"arms.{arm}: a script of stalls or quality replaces the beat, so {min(beat)} has "
                "no effect. List each stall under stalls"
            )
        if self.arms[arm].abr and not network:
            raise ValueError(f"arms.{arm}: abr needs [network]")
        if network and network.bitrate_kbps and self.rule_in(arm) != DEFAULT_RULE:
            raise ValueError(f"arms.{arm}: network.bitrate_kbps fixes one rung, so leave out abr")

    @model_validator(mode="after")
    def texts_are_whole(self) -> Self:
        if self.language in self.translations:
            raise ValueError(f"translations.{self.language}: that is the language of [wording]")
        texts = {"title": [self.title]}
        for question in self.questions:
            place = f"questions.{question.id}"
            if place in texts:
                raise ValueError(f"{place}: the id is used twice")
            texts[place] = [question.text, *question.options]
        for place, entries in texts.items():
            for entry in entries:
                if isinstance(entry, dict) and set(entry) != set(self.languages):
                    raise ValueError(
                        f"{place}: give a text for each of {', '.join(self.languages)}"
                    )
        for question in self.questions:
            if question.correct is not None and question.correct not in self.options_of(question):
                raise ValueError(f"questions.{question.id}: correct is not one of the options")
        return self

    @property
    def languages(self) -> list[str]:
        return [self.language, *self.translations]

    def text(self, text: Text, language: str | None = None) -> str:
        return text if isinstance(text, str) else text[language or self.language]

    def options_of(self, question: Question) -> list[str]:
        """The options as the dataset holds them: in the study's first language."""
        return [self.text(option) for option in question.options]

    def words(self, language: str) -> dict[str, str]:
        """The wording in one language. What is not translated stays as in [wording]."""
        words = self.wording.model_dump()
        if language in self.translations:
            words |= self.translations[language].model_dump(exclude_unset=True)
        at_least = words["watch_at_least"].replace("{seconds}", f"{self.session.min_watch_s:g}")
        how_long = at_least if self.session.min_watch_s else words["watch_freely"]
        for mark, value in (("{how_long}", how_long), ("{views}", str(self.session.views))):
            words = {key: text.replace(mark, value) for key, text in words.items()}
        return words | {"title": self.text(self.title, language)}

    def delivery_in(self, arm: str) -> DeliverySettings:
        overrides = self.arms[arm].model_dump(include=set(IMPAIRMENTS), exclude_none=True)
        # An arm's own beat replaces the stalls that the others have in their script.
        replaced = {"stalls": None} if overrides.keys() & _BEAT else {}
        return self.delivery.model_copy(update=replaced | overrides)

    def rule_in(self, arm: str) -> str:
        """The ABR rule's name or reference, or nothing without a network."""
        return self.arms[arm].abr or (self.network.abr if self.network else "")

    def own_rule_in(self, arm: str) -> str | None:
        rule = self.rule_in(arm)
        return rule if rule and rule not in RULES else None

    def snapshot(self) -> dict[str, Any]:
        """What a version holds: all that shapes a session, with defaults spelled out."""
        content = self.model_dump(
            exclude={"server": True, "simulation": True, "recruitment": {"max_participants"}},
            exclude_none=True,
        )
        content["translations"] = {
            language: wording.model_dump(exclude_unset=True)
            for language, wording in self.translations.items()
        }
        return content


def shareable(snapshot: dict[str, Any]) -> dict[str, Any]:
    """Settings for a dataset. A completion code or address would let any reader claim payment."""
    return {name: value for name, value in snapshot.items() if name != "recruitment"}
