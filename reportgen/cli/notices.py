"""`--notify-env`: send a summary, through Apprise, to the URL in an environment variable. The URL is never shown."""

import logging
import os
import threading
from contextlib import suppress

from reportgen.errors import InputError, import_extra

_SECONDS = 30


class Notifier:
    def __init__(self, variable: str) -> None:
        """What is wrong is said before the work, and not on the day when the first notice is due."""
        if not variable.isidentifier():  # never echoed, as it may be the URL itself
            raise InputError("--notify-env takes the name of an environment variable, without $, and not its value.")
        if not os.environ.get(variable, "").strip():
            raise InputError(f"The environment variable {variable}, which --notify-env names, is not set.")
        self._apprise = import_extra("apprise", "notify")
        logging.getLogger("apprise").disabled = True  # its messages quote the URL
        # Sending in Apprise's own threads would keep the process waiting for a server that never finishes.
        asset = self._apprise.AppriseAsset(async_mode=False, service_timeout=0)
        self._services = self._apprise.Apprise(asset=asset)
        if not self._services.add(os.environ[variable].strip()):
            raise InputError(f"{variable} does not hold a URL that Apprise knows, such as mailto://... or slack://...")

    def send(self, title: str, body: str, is_failure: bool) -> str | None:
        """Give the reason if it was not delivered."""
        kind = self._apprise.NotifyType.FAILURE if is_failure else self._apprise.NotifyType.WARNING
        delivered = threading.Event()

        def deliver() -> None:
            with suppress(Exception):  # a traceback could quote the URL
                if self._services.notify(body, title, kind, body_format=self._apprise.NotifyFormat.TEXT):
                    delivered.set()

        sender = threading.Thread(target=deliver, daemon=True)
        sender.start()
        sender.join(_SECONDS)
        if delivered.is_set():
            return None
        if sender.is_alive():
            return f"the service did not finish answering in {_SECONDS} seconds"
        return "the service refused it, did not answer, or could not be reached"
