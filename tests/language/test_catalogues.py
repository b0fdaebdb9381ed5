import re
from collections import defaultdict
from pathlib import Path

import pytest
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir

import cellwatch
from cellwatch.errors import CellwatchError, explain
from cellwatch.language import _, catalogue, ngettext, speaking, translations_in

PACKAGE = Path(cellwatch.__file__).parent
METHODS = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]
SEEN_ON_NO_PAGE = r"cli/|config/|store/(database|restoring|schema)|jobs/withdrawing|web/server"
KEYWORDS = DEFAULT_KEYWORDS | dict.fromkeys(["Message", "CellwatchError", "NoAnswer"])
OPTIONS = {"**.html": {"trimmed": "true", "silent": "false", "newstyle_gettext": "true"}}


def messages():
    """Each message's forms, with the file that has it."""
    for file, _line, message, *_rest in extract_from_dir(PACKAGE, METHODS, OPTIONS, KEYWORDS):
        if not re.match(SEEN_ON_NO_PAGE, Path(file).as_posix()):
            yield file, (message,) if isinstance(message, str) else message


def placeholders(text):
    return set(re.findall(r"%(?:\(\w+\)[-+.\d]*[a-z]|.?)", text)) - {"%%"}


def test_every_message_in_code_and_templates_has_a_translation():
    found = list(messages())
    assert {Path(file).suffix for file, _forms in found} == {".py", ".html"}
    missing = sorted({f"{file}: {forms[0]}" for file, forms in found if forms[0] not in catalogue("zh")})
    assert not missing, "\n".join(missing)


def test_a_translation_uses_only_its_messages_placeholders():
    plurals = {forms[0]: forms[-1] for _file, forms in messages()}
    for message, text in catalogue("zh").items():
        assert placeholders(text) == placeholders(plurals.get(message, message)), message


def test_catalogues_agree_where_they_share_a_message():
    texts = defaultdict(dict)
    for file in PACKAGE.glob("language/zh/*.po"):
        for message, text in translations_in(file).items():
            texts[message][text] = file.name
    assert {message: found for message, found in texts.items() if len(found) > 1} == {}


@pytest.mark.parametrize(("language", "one", "two"), [("en", "1 day", "2 days"), ("zh", "1 天", "2 天")])
def test_plurals_follow_the_language(language, one, two):
    with speaking(language):
        assert [ngettext("%(num)s day", "%(num)s days", count) for count in (1, 2)] == [one, two]


def test_an_error_is_translated_but_its_values_are_not():
    with speaking("zh"):
        assert explain(CellwatchError("There is no cell %(cell)s.", cell="Overview")) == "没有电解槽 Overview。"
    assert _("Overview") == "Overview"
