"""The round's list of arms, and how many observations each is asked for.

When a rule is called, the list holds the arms of its previous request, each asked for nothing.
"""

from surearm.core.kernel import kernel
from surearm.core.leaders import ahead, rounded
from surearm.core.state import Arms, Run


@kernel
def request(run: Run, arms: Arms, i: int, n: int) -> None:
    """Ask arm `i` for `n` more observations in this round."""
    if i < 0 or i >= run.arms + (run.controlled or run.paired):
        raise IndexError("the rule asked for an arm that does not exist")
    arm = arms[i]
    if not arm.listed:
        arm.listed = True
        arms[run.listed].listing = i
        run.listed += 1
    arm.asked += int(n)


@kernel
def list_all(run: Run, arms: Arms) -> None:
    """List every contender that was not dropped, in order."""
    run.listed = 0
    for i in range(run.arms):
        if not arms[i].dropped:
            arms[i].listed = False
            request(run, arms, i, 0)


@kernel
def keep_best(run: Run, arms: Arms, keep: int) -> None:
    """Cut the list to the `keep` arms with the largest scores, and at least one."""
    keep = max(1, keep)
    if run.listed == 0:
        list_all(run, arms)
    if keep >= run.listed:
        return
    run.ranked = False  # since `winner` serves as a spare column
    low, high = 0, run.listed - 1
    while low < high:  # quickselect, with a partition that neither branches on the data nor reads what it writes
        pivot = arms[(low + high) // 2].listing
        level = rounded(arms[pivot].score)
        arms[(low + high) // 2].listing = arms[high].listing
        for place in range(low, high):
            arms[place].winner = arms[place].listing
        split = low
        for place in range(low, high):
            i = arms[split].listing = arms[high - place + split].listing = arms[place].winner
            split += ahead(rounded(arms[i].score), i, level, pivot)
        arms[split].listing = pivot
        if split > keep:
            high = split - 1
        elif split < keep - 1:
            low = split + 1
        else:
            break
    for place in range(keep, run.listed):
        arms[arms[place].listing].listed = False
    run.listed = keep


@kernel
def share(run: Run, arms: Arms, total: int) -> None:
    """Deal `total` observations round-robin to the listed arms."""
    each = int(total) // run.listed
    extra = int(total) - each * run.listed
    for place in range(run.listed):
        arms[arms[place].listing].asked += each + (place < extra)


@kernel
def prune(run: Run, arms: Arms) -> int:
    """Unlist the arms that are asked for nothing or were dropped, and return the size of the request."""
    total = kept = 0
    for place in range(run.listed):
        i = arms[place].listing
        arm = arms[i]
        if arm.asked > 0 and not arm.dropped:
            arms[kept].listing = i
            kept += 1
            total += arm.asked
        else:
            arm.listed, arm.asked = False, 0
    run.listed = kept
    return total


@kernel
def unlist_dropped(run: Run, arms: Arms) -> None:
    """Between rounds the list is the rule's survivors, of which a dropped arm is none."""
    kept = 0
    for place in range(run.listed):
        i = arms[place].listing
        arms[i].listed = not arms[i].dropped
        if arms[i].listed:
            arms[kept].listing = i
            kept += 1
    run.listed = kept
