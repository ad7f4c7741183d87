"""In `secret_forms.txt`, § is a secret and ¶ a line break. `python -m` prints each half's score."""

import random
import string
import uuid
from pathlib import Path

import pytest

from tests.redact.test_redaction import redactor, shows


def lines(name):
    return Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()


FORMS = lines("secret_forms.txt")
random.Random(13).shuffle(FORMS)
HALVES = {"tuning": FORMS[::2], "held out": FORMS[1::2]}
ALPHANUMERIC = string.ascii_letters + string.digits


def secrets_for(form):
    draw = random.Random(form)
    kinds = [
        (ALPHANUMERIC, 20),
        (ALPHANUMERIC, 14),
        ("0123456789abcdef", 32),
        (string.ascii_lowercase + string.digits, 24),
        (ALPHANUMERIC + "+/", 40),
        (ALPHANUMERIC + "-_", 43),
        (ALPHANUMERIC + "!@#%^*", 16),
    ]
    made = ["".join(draw.choices(alphabet, k=length)) for alphabet, length in kinds]
    return [*made, str(uuid.UUID(int=draw.getrandbits(128), version=4))]


def leaks(forms):
    texts = ((f.replace("¶", "\n"), secret) for f in forms for secret in secrets_for(f))
    return [(text, s) for text, s in texts if shows(redactor.text(text.replace("§", s)), s)]


def share_redacted(forms):
    return 1 - len(leaks(forms)) / (len(forms) * len(secrets_for("")))


@pytest.mark.parametrize("half", HALVES)
def test_nine_in_ten_hard_forms_are_redacted(half):
    assert share_redacted(HALVES[half]) >= 0.9


def test_short_names_other_languages_and_commands_that_store_a_value():
    assert share_redacted(lines("harder_forms.txt")) >= 0.95


def test_ordinary_text_with_the_same_words_is_kept():
    assert [redactor.text(line) for line in lines("look_alikes.txt")] == lines("look_alikes.txt")


if __name__ == "__main__":
    for name, forms in HALVES.items():
        print(f"{name}: {share_redacted(forms):.1%} of {len(forms)} forms")
