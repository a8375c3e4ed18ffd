"""What spark-gang's Events blame for a reservation that is smaller than the job."""

from .clusters import QUOTA
from .job import QUEUE

# Each cause is the words that name it.
NODES = "node"
THE_QUEUE = f'queue "{QUEUE}"'
THE_QUOTA = QUOTA


def shortfalls(site):
    """The messages of the Events that say that a job does not fit."""
    reasons = ("ReservationReduced", "TooLargeToRun")
    return [event["message"] for event in site.ns.events() if event["reason"] in reasons]


def assert_blamed(site, cause):
    """Some Event says that the job does not fit, and each names this cause and no other."""
    messages = shortfalls(site)
    assert messages, f"no Event blames {cause}"
    for message in messages:
        assert [each for each in (NODES, THE_QUEUE, THE_QUOTA) if each in message] == [cause]
    return True
