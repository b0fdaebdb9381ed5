"""The command that tries the notification channels."""

import click

from cellwatch.cli.context import read_config, say


@click.command()
def notify_test() -> None:
    """Send a test message through each notification channel."""
    from cellwatch.jobs.notify import send_test

    config = read_config()
    if not config.alerts.notify:
        raise click.ClickException("Notifications are off: the config has no [[alerts.notify]] block.")
    faults = {channel.name: send_test(config, channel) for channel in config.alerts.notify}
    for name, fault in faults.items():
        say(f"{name}: {fault or 'Sent.'}")
    if any(faults.values()):
        raise click.ClickException("Not every channel works.")


COMMANDS = [notify_test]
