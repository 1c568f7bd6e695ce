"""Divides the sites that need a deployment into waves."""

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction


def is_wave_size(entry: str) -> bool:
    return entry.removesuffix("%").isdecimal()


def resolve_count(count_or_percent: str, total: int) -> int:
    """A percentage of `total` rounds down."""
    if count_or_percent.endswith("%"):
        return int(Fraction(count_or_percent[:-1]) * total / 100)
    return int(count_or_percent)


def plan_waves(entries: Sequence[str], sites: Sequence[str], groups: Mapping[str, Collection[str]]) -> list[list[str]]:
    """Return the non-empty waves. `sites` are in inventory order, and `groups` maps each group to its hosts.

    A size takes first the sites that no group entry names, then those of the following groups in their order. A size in
    the last entry repeats. After a group in the last entry, the remaining sites form one more wave.
    """
    members = [(index, set(groups[entry])) for index, entry in enumerate(entries) if not is_wave_size(entry)]
    remaining = sorted(sites, key=lambda site: next((index for index, hosts in members if site in hosts), -1))
    waves: list[list[str]] = []
    last_entry = entries[-1] if is_wave_size(entries[-1]) else "100%"
    pending_entries = list(reversed(entries))
    while remaining:
        entry = pending_entries.pop() if pending_entries else last_entry
        if is_wave_size(entry):
            size = max(resolve_count(entry, len(sites)), 1)
            wave, remaining = remaining[:size], remaining[size:]
        else:
            hosts = set(groups[entry])
            wave, remaining = (
                [site for site in remaining if site in hosts],
                [site for site in remaining if site not in hosts],
            )
        waves += [wave] if wave else []
    return waves
