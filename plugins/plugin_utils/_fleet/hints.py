"""Lines that the gate prints about the run itself."""

from collections.abc import Iterator

from .tables import SiteEntry

# The forks hint is shown only if more forks would save at least this many seconds.
_MIN_FORKS_SAVING = 10


def iter_hints(entries: list[SiteEntry], forks: int) -> Iterator[str]:
    if any(entry["has_chart"] and not entry["is_rollout"] for entry in entries):
        yield "client_chart is set, but this run does not render it. `rollout --check` checks the chart."
    durations = [entry["seconds"] for entry in entries if entry["used_fork"]]
    if len(durations) > forks and sum(durations) / forks - max(durations) >= _MIN_FORKS_SAVING:
        yield f"Forks limited this run: {len(durations)} sites were read {forks} at a time. Raise --forks."
