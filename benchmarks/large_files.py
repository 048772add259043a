"""Time and memory for large inputs: a log of 10 million rows, 500 assets over 30 years, and a million ratings."""

from timing import use_one_thread

use_one_thread()

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

WRITE = """
import numpy as np, pandas as pd, pyarrow as pa, pyarrow.csv
rng, rows = np.random.default_rng(0), 10_000_000
def save(table, name):
    pyarrow.csv.write_csv(pa.Table.from_pandas(table), name, pyarrow.csv.WriteOptions(quoting_style="none"))
log = pd.DataFrame({"episode": np.arange(rows) // 10, "t": np.arange(rows) % 10, "action": rng.integers(4, size=rows)})
log = log.assign(probability=0.25, reward=(rng.normal(size=rows) + log.action / 10).round(3))
save(log.assign(state=rng.integers(1000, size=rows)), "finite.csv")
log = log.assign(**{f"state_{name}": rng.normal(size=rows).round(3) for name in "abcde"})
save(log, "continuous.csv")
log.to_parquet("continuous.parquet")
dates = pd.bdate_range("1995-01-02", periods=7560).strftime("%Y-%m-%d")
prices = pd.DataFrame(100 * np.exp(0.01 * rng.normal(size=(7560, 500)).cumsum(0)), dates).round(4).add_prefix("A")
save(prices.rename_axis("date").reset_index(), "wide.csv")
long = prices.rename_axis(index="date", columns="ticker").stack().rename("close").reset_index()
save(long, "long.csv")
for name in prices:
    save(prices[name].rename("close").rename_axis("date").reset_index(), f"folder/{name}.csv")
ratings = {"user": rng.integers(6000, size=10**6), "item": rng.integers(4000, size=10**6)}
save(pd.DataFrame(ratings | {"rating": rng.integers(1, 6, 10**6), "time": np.arange(10**6)}), "ratings.csv")
"""
CASES = {
    **{
        f"Estimate {name}": f"rlapps.estimate({name!r}, 'random[mix=0.1,mix_with=random]')"
        for name in ("finite.csv", "continuous.csv", "continuous.parquet")
    },
    **{
        f"Load {name}": f"rlapps.make('trading/portfolio', file={name!r})"
        for name in ("wide.csv", "long.csv", "folder")
    },
    "Fit ratings.csv": "rlapps.make('recommendation/ratings', file='ratings.csv')",
}

with tempfile.TemporaryDirectory() as folder, chdir(folder):
    Path("folder").mkdir()
    subprocess.run([sys.executable, "-c", WRITE], check=True)
    for case, code in CASES.items():
        _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-c", f"import rlapps; {code}"]).pid, 0)
        assert status == 0
        print(f"{case}: {usage.ru_utime + usage.ru_stime:.1f} CPU s, {usage.ru_maxrss / 2**20:.2f} GB", flush=True)
