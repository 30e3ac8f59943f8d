"""Words that are stored for lists. Their columns are English, and other languages go beside."""

from collections.abc import Callable

from django.db import models
from django.utils import translation
from django.utils.translation import gettext, gettext_noop

from workflows.conf import ENGLISH, LANGUAGES
from workflows.fields import JSONText

Words = dict[str, str]


def translated(translations: dict[str, Words] | None, column: str) -> str:
    """Empty where the active language has no wording of its own."""
    return (translations or {}).get(translation.get_language(), {}).get(column, "")


class Translated(models.Model):
    # By language, the columns that read differently in it.
    translations = JSONText()

    class Meta:
        abstract = True

    def translate(self, make: Callable[[], Words]) -> None:
        """Fill the columns that `make` names, by calling it under each language."""
        made = {}
        for language in LANGUAGES:
            with translation.override(language):
                made[language] = make()
        english = made.pop(ENGLISH)
        for column, text in english.items():
            setattr(self, column, text)
        self.translations = {
            language: {column: text for column, text in words.items() if text != english[column]}
            for language, words in made.items()
        }


# What stands in place of words that were erased.
ERASED = gettext_noop("[erased]")


def or_erased(text: str) -> str:
    return gettext(ERASED) if text == ERASED else text
