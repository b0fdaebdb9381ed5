"""Sending one message through apprise, without letting its URL into any log or page."""

import logging
import re

from cellwatch.config.alerts import Channel

TALKATIVE_LIBRARIES = ("apprise", "urllib3", "requests_oauthlib", "oauthlib")  # their logs quote URLs


def send(channel: Channel, title: str, body: str) -> str:
    """Returns the fault, if any, in words of our own."""
    import apprise  # most runs have nothing to send, and it is slow to load

    for name in TALKATIVE_LIBRARIES:
        logging.getLogger(name).propagate = False
    sender = apprise.Apprise(asset=apprise.AppriseAsset(app_id="cellwatch", app_desc="cellwatch", async_mode=False))
    with apprise.LogCapture(level=logging.WARNING) as said:
        if not sender.add(channel.url.get_secret_value()):
            return "Its url is not one that apprise can use."
        sent = sender.notify(body, title, apprise.NotifyType.WARNING, body_format=apprise.NotifyFormat.TEXT)
        return "" if sent else _fault(said.getvalue())


def _fault(log: str) -> str:
    if status := re.search(r"error=([1-5]\d\d)\b", log):
        return f"The server answered with status {status[1]}."
    return "The server could not be reached, or refused the message."
