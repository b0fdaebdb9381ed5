"""Sending one message through apprise, without letting its URL into any log or page."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

from cellwatch.config.alerts import Channel
from cellwatch.language.messages import Message

HTTP_LIBRARIES = ("urllib3", "requests_oauthlib", "oauthlib")


def send(channel: Channel, title: str, body: str) -> str:
    """Returns the fault, if any, in words of our own."""
    import apprise  # most runs have nothing to send, and it is slow to load

    with _overheard() as said:
        sender = apprise.Apprise(asset=apprise.AppriseAsset(app_id="cellwatch", app_desc="cellwatch"))
        if not sender.add(channel.url.get_secret_value()):
            return Message("Its url is not one that apprise can use.")
        if sender.notify(body, title, apprise.NotifyType.WARNING, body_format=apprise.NotifyFormat.TEXT):
            return ""
    if status := re.search(r"error=([1-5]\d\d)\b", " ".join(said)):
        return Message("The server answered with status %(status)s.", status=status[1])
    return Message("The server was away, or refused the message.")


@contextmanager
def _overheard() -> Iterator[list[str]]:
    """These libraries' logs quote URLs. Apprise's lines go to the list, and to no handler."""
    said: list[str] = []

    def keep_back(record: logging.LogRecord) -> bool:
        said.append(record.getMessage())
        return False

    for name in HTTP_LIBRARIES:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    logging.getLogger("apprise").addFilter(keep_back)
    try:
        yield said
    finally:
        logging.getLogger("apprise").removeFilter(keep_back)
