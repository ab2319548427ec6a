"""Segments, caps and clusters: python benchmarks/readout.py [agreement] [remarks] [caps] [clusters].

`agreement` needs tea-tasting.
"""

import numpy as np
import pyarrow as pa
from measure import header, main, row

import surearm as sa


def _users(rng, n, segments, lift=0.0):
    new, sizes = rng.random(n) < 0.5, 1 / np.arange(1, segments + 1)
    bought = rng.random(n) < 0.05 * (1 + lift * new)
    visits = rng.poisson(2, n) + 1
    columns = {"arm": np.where(new, "new", "old"), "country": rng.choice(segments, n, p=sizes / sizes.sum())}
    columns |= {"bought": 1 * bought, "spend": bought * rng.lognormal(3, 1, n)}
    return pa.table(columns | {"visits": visits, "clicks": rng.binomial(visits, 0.2)})


def agreement():
    import tea_tasting as tt

    table = _users(np.random.default_rng(0), 100_000, 5, 0.1)
    ratio = sa.Metric("clicks", per="visits")
    ours = sa.analyze(table, control="old", metric="spend", also=["bought", ratio], by="country")
    metrics = {"bought": tt.Mean("bought"), ratio.title: tt.RatioOfMeans("clicks", "visits")}
    theirs = dict(tt.Experiment(metrics, variant="arm").analyze(table, control="old"))
    for country in range(5):
        rows = table.filter(pa.compute.field("country") == country)
        theirs[str(country)] = tt.Experiment(x=tt.Mean("spend"), variant="arm").analyze(rows, control="old")["x"]
    header("furthest from tea-tasting, in widths of the interval", "lift", "relative lift")
    for each in (*ours.by_metric, *ours.by_segment):
        own, cells = each.rows["new"], []
        for found, name in ((own.lift, "effect_size"), (own.relative_lift, "rel_effect_size")):
            other = [getattr(theirs[each.name], name + end) for end in ("", "_ci_lower", "_ci_upper")]
            cells.append(f"{np.abs(np.subtract(other, [*vars(found).values()])).max() / (found.high - found.low):.5f}")
        row(each.name, *cells)


def remarks(runs=400):
    header("tests with a remark on a segment, %", "no effect", "an even effect of 5%")
    rng = np.random.default_rng(1)
    for metric, segments in (("bought", 2), ("bought", 20), ("spend", 2), ("spend", 20)):
        rates = []
        for lift in (0, 0.05):
            tables = (_users(rng, 10_000, segments, lift).select(["arm", "country", metric]) for _ in range(runs))
            results = (sa.analyze(table, control="old", metric=metric, by="country") for table in tables)
            rates.append(np.mean([any("clearly worse" in text for text in each.warnings) for each in results]))
        row(f"{metric}, {segments} segments", *(f"{100 * rate:.1f}" for rate in rates))


def caps(runs=500):
    header("lognormal(0, 2), 10,000 an arm; certified, %", "no cap", "capped at 99%")
    rng, arms = np.random.default_rng(2), np.repeat(["old", "new"], 10_000)
    for lift in (0, 0.15):
        values = rng.lognormal(0, 2, (runs, len(arms))) * (1 + lift * (arms == "new"))
        tables = [pa.table({"arm": arms, "value": each}) for each in values]
        rates = (np.mean([sa.analyze(x, control="old", cap=cap).certified for x in tables]) for cap in (None, "99%"))
        row(f"a lift of {lift:.0%}", *(f"{100 * rate:.1f}" for rate in rates))


def clusters(runs=300):
    """No prompt is better, but each does better on some passages."""
    header("30 passages of 10 questions; false certificates, %", "without `cluster`", "with it")
    rng, common = np.random.default_rng(3), {"items": 300, "batch": 40}
    for options in ({"control": "0"}, {"control": "0", "stop_early": True}, {"goal": "best", "stop_early": True}):
        rates = []
        for cluster in (None, "passage"):
            design, certified = sa.Design(3, 900, cluster=cluster, **common, **options), 0
            for _ in range(runs):
                grades = rng.random((3, 300)) < rng.beta(1, 1, (3, 30)).repeat(10, axis=1)

                def grade(arm, items, grades=grades):
                    return {"value": 1 * grades[int(arm), items], "passage": np.array(items) // 10}

                certified += sa.run(design, grade).certified
            rates.append(f"{100 * certified / runs:.1f}")
        row(options, *rates)


if __name__ == "__main__":
    main(agreement, remarks, caps, clusters)
