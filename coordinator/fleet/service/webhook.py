"""Posts an alert as JSON. Its `text` suits Slack, Mattermost and others that read that field."""

import html

import httpx

from coordinator.errors import InputError
from coordinator.fleet.health.alerts import ENDED, Alert
from coordinator.fleet.overview import iso_time

_TIMEOUT_SECONDS = 10


def post(url: str, fleet_id: str, alert: Alert) -> None:
    """Posts an alert to the webhook, and raises InputError unless it is accepted.

    The URL is a secret, so no message holds it.
    """
    try:
        with httpx.stream(
            "POST", url, json=_payload(fleet_id, alert), timeout=_TIMEOUT_SECONDS
        ) as response:
            if response.is_success:
                return
            cause = f"answers with status {response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        cause = f"cannot be reached ({type(error).__name__})"
    raise InputError(f"serve.webhook {cause}")


def _payload(fleet_id: str, alert: Alert) -> dict[str, str | None]:
    problem, who = alert.problem, alert.node or "the fleet"
    if alert.state == ENDED:
        text = f"Over: {problem.kind} at {who}"
    else:
        text = f"{problem.kind} at {who}: {problem.detail}. To do: {problem.advice}"
    return {
        "id": f"{fleet_id}-{alert.started}-{alert.number}",  # a restored store repeats numbers
        "state": alert.state,
        "time": iso_time(alert.utc),
        "node_id": alert.node or None,
        "kind": problem.kind,
        "detail": problem.detail,
        "advice": problem.advice,
        "text": _plain(text),
    }


def _plain(text: str) -> str:
    """Escapes text for a chat, so that a node's name cannot become a link or call everyone."""
    return html.escape(text, quote=False).replace("@", "@\u200b").replace("](", "]\u200b(")
