"""What a study's translations leave out."""

from testbed.settings.study import StudySettings
from testbed.settings.wording import Wording


def missing_texts_warnings(settings: StudySettings) -> list[str]:
    """One for each language in which participants would meet untranslated text."""
    warnings = []
    for language, wording in settings.translations.items():
        if missing := [key for key in Wording.model_fields if key not in wording.model_fields_set]:
            consent = "The consent text is among them. " * ("consent" in missing)
            warnings.append(
                f"[translations.{language}] lacks {len(missing)} of the texts, which will show in "
                f"'{settings.language}'. {consent}They are: {', '.join(missing)}."
            )
    return warnings
