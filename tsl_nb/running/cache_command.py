"""`tsl cache`. It has to start at once, so it imports no model."""

from collections import defaultdict


def cache(*, clear: bool = False) -> None:
    """Show what the cache holds, and its limit.

    Parameters
    ----------
    clear
        First delete all that is not in use. Other files in its folder stay.
    """
    from pydantic import ByteSize

    from tsl_nb.data import cache
    from tsl_nb.data.workspace import workspace

    def shown(size: int) -> str:
        return ByteSize(size).human_readable(decimal=True, separator=" ")

    folder, limit = workspace().cache, cache.size_limit()
    if clear:
        before = sum(entry.size() for entry in cache.entries(folder))
        cache.clear(folder)
    sizes = defaultdict(list)
    for entry in cache.entries(folder):
        sizes[entry.kind].append(entry.size())
    total = sum(map(sum, sizes.values()))
    if clear:
        rest = " The rest is in use, or cannot be deleted." if sizes else ""
        print(f"Cleared {shown(max(before - total, 0))}.{rest}")
    print(f"{folder}: {shown(total)} of {shown(limit)}")
    for kind, each in sorted(sizes.items()):
        print(f"  {kind:<10} {len(each):>6,} {shown(sum(each)):>10}")
