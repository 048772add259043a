"""Against outside values, formulas and a paper's table; and the faults that users of other tools reported."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import cli, played, trained, write
from hypothesis import given
from hypothesis import strategies as st
from rlapps_domains.trading.portfolio.performance import deflated_sharpe, performance, resampled
from rlapps_domains.trading.portfolio.prices import label, periods_a_year, read_prices

import rlapps
from rlapps.reports.statistics import two_source_t, with_resamples

WHOLE = {"test_start": "1900-01-01", "lag": 0}


def prices(values, name="prices.csv"):
    table = pd.DataFrame(values, pd.bdate_range("2001-01-01", periods=len(values), name="date")).add_prefix("A")
    table.to_csv(name)
    return str(Path(name).absolute())


def run(policy, file, **settings):
    return played("trading/portfolio", policy, 1, file=file, **settings)


@pytest.mark.parametrize(
    ("start", "rule", "cost", "expected"),
    [
        ("2018-01-02", "buy-and-hold", 0, [2.141075, 0.165030, 0.230086, 0.779361, 1.105892, 0.303343]),
        ("2018-01-02", "equal-weight", 0, [2.302876, 0.182183, 0.214264, 0.888516, 1.275769, 0.316756]),
        ("2018-01-02", "equal-weight", 0.001, [2.267418, 0.178509, 0.214254, 0.874010, 1.254128, 0.317259]),
        ("1990-01-02", "buy-and-hold", 0, [202.665881, 0.174725, 0.229229, 0.817501, 1.182256, 0.581963]),
        ("1990-01-02", "equal-weight", 0.001, [224.666997, 0.178401, 0.189341, 0.961925, 1.407787, 0.486877]),
    ],
)
def test_twenty_stocks(start, rule, cost, expected):
    rows = played("trading/sp500", rule, 1, test_start=start, cost=cost, lag=0).rows
    names = ["final_wealth", "growth", "volatility", "sharpe", "sortino", "max_drawdown"]
    assert [rows[name][0] for name in names] == pytest.approx(expected, abs=1e-6)
    if rule == "equal-weight":
        assert rows["turnover"][0] == pytest.approx(0.01156675 if start > "2018" else 0.01197426, abs=1e-8)


def test_metrics_by_hand():
    found = performance(np.array([[0.1, -0.1, 0.05, -0.2, 0.25]]), np.zeros((1, 4)), 252)
    names = ["final_wealth", "sharpe", "sortino", "max_drawdown"]
    assert [found[name][0] for name in names] == pytest.approx([1.0395, 1.810538, 3.174902, 0.244])
    falling = performance(np.array([[-1 / 10, -1 / 9, -1 / 8]]), np.zeros((1, 2)), 1)
    assert falling["sharpe"][0] == pytest.approx(-8.9446, abs=1e-4)
    for trials, chance in ((100, 0.900397), (46, 0.950502)):
        assert deflated_sharpe(2.5 / 250**0.5, 0.5 / 250, trials, 1250, -3, 10) == pytest.approx(chance)


@given(st.integers(0, 10**6), st.integers(0, 3), st.sampled_from([0, 1e-8, 1e-4, 0.1]), st.booleans())
def test_rewards_sum_to_log_wealth_and_costs_only_lower_it(seed, lag, cost, shorts):
    settings = {"bars": 40, "lag": lag, "shorts": shorts}
    dear, free = (played("trading/portfolio", "random", 3, seed, cost=c, **settings).rows for c in (cost, 0))
    assert dear["return"] == pytest.approx(np.log(dear["final_wealth"]))
    assert (dear["final_wealth"] < free["final_wealth"]).all() == (cost > 0)


def test_later_prices_change_nothing_earlier():
    values = 100 * np.exp(0.01 * np.random.default_rng(0).normal(size=(200, 3)).cumsum(0))
    values[[0, 1, 170, 171, 180], [0, 0, 1, 1, 2]] = np.nan
    changed = np.vstack([values[:181], values[181:] * [3, np.nan, 0.5]])
    seen = []
    for number, table in enumerate((values, changed)):
        env = rlapps.make("trading/portfolio", file=prices(table, f"{number}.csv"), split="test")
        steps = [env.reset()[0], *(env.step([0.2, 0.3, 0.4])[:2] for _ in range(21))]
        seen.append([repr(step) for step in steps])
    assert seen[0][:21] == seen[1][:21] and seen[0][21] != seen[1][21]


def test_training_never_reads_a_later_period():
    values = np.append(np.ones(121), np.arange(2, 81))
    env = rlapps.make("trading/portfolio", file=prices(values), window=20, cost=0)
    for seed in range(200):
        env.reset(seed=seed)
        assert not any(env.step([1])[1] for _ in range(20))


def test_with_a_lag_the_very_next_return_cannot_be_traded():
    shocks = np.random.default_rng(0).normal(size=4001)
    file = prices(100 * np.cumprod(1 + 0.005 * (shocks[1:] + shocks[:-1])))

    def copy(seen):
        return np.sign(seen.last_return)

    now, late = (run(copy, file, shorts=True, cost=0, test_start="1900-01-01", lag=lag).rows for lag in (0, 1))
    assert now["sharpe"][0] > 5 and abs(late["sharpe"][0]) < 0.6


def test_flipping_loses_and_a_short_earns():
    flipped = run(lambda seen: [seen.cash], prices(1.001 ** np.arange(100)), cost=0.005, **WHOLE).rows
    assert flipped["return"][0] == pytest.approx(np.log(flipped["final_wealth"][0])) and flipped["return"][0] < 0
    short = run(lambda seen: [-1], prices([100, 90], "two.csv"), cost=0, shorts=True, **WHOLE).rows
    assert short["final_wealth"][0] == pytest.approx(1.1)


def test_holding_costs_nothing_with_a_lag_and_a_delisted_asset_is_sold():
    values = np.column_stack([np.linspace(100, 200, 50), np.append(np.linspace(50, 40, 20), [np.nan] * 30)])
    trades = run("buy-and-hold", prices(values), test_start="1900-01-01").tables["trades"]
    assert trades["asset"].tolist() == ["A0", "A1", "A1"] and trades["weight_after"][-1] == 0


@pytest.mark.parametrize("learner", ["es", "ppo"])
def test_a_learner_finds_a_planted_pattern(learner):
    file = prices(np.tile([100, 102], 150))
    policy = trained("trading/portfolio", learner, 300_000 if learner == "es" else 20_000, file=file, window=30)[0]
    assert run(policy, file).rows["final_wealth"][0] > 1.4 > 1.02 > run("buy-and-hold", file).rows["final_wealth"][0]


def test_the_bootstrap_seldom_calls_luck_an_edge_and_sees_a_real_one():
    def p_value(returns):
        lead = two_source_t(np.array([[np.prod(1 + returns) - 1]]))
        found = with_resamples(lead, resampled(returns, 0 * returns, 252, 1)["final_wealth"] - 1)
        return found.p_value if found.mean > 0 else 1

    draws = 0.01 * np.random.default_rng(0).normal(size=(100, 250))
    assert sum(p_value(returns) < 0.05 for returns in draws) <= 6
    assert sum(p_value(returns + 0.003) < 0.05 for returns in draws[:10]) >= 9


def test_a_run_on_a_users_file(data):
    file = data / "prices/finrl_long_dow.csv"
    printed = cli("evaluate", "trading/portfolio", "--set", f"file={file}", "--episodes", 50, "--out", "run").stdout
    results = rlapps.load_results("run")
    assert set(results.episodes.episode) == {0} and "block bootstrap" in printed and "A year has 252 bars" in printed
    row = results.summary().query("policy == 'equal-weight' and metric == 'final_wealth'").iloc[0]
    assert row.low < 0.97 * row["mean"] and row.high > 1.03 * row["mean"]
    weights = results.table("weights").query("policy == 'equal-weight'")
    assert set(weights.date) == {"2020-09-24"} and weights.weight.tolist() == pytest.approx([0.2] * 5)
    assert "AAPL" in set(results.table("trades").asset) and results.record.scenarios[0].policy("cash")
    alone = played("trading/portfolio", "equal-weight", 1, file=file).rows["deflated_sharpe"][0]
    assert results.episodes.set_index("policy").deflated_sharpe["equal-weight"] < alone


def test_a_walk_forward_tests_each_fold_after_all_that_precedes_it():
    file = prices(np.linspace(100, 200, 101))
    results = rlapps.evaluate(
        "trading/portfolio", "equal-weight", settings={"file": file, "walk_forward": 2, "cost": 0, "lag": 0}
    )
    assert results.episodes.final_wealth.tolist() == pytest.approx([190 / 180, 200 / 190])
    assert results.episodes.scenario.tolist() == ["trading/portfolio[fold=1]", "trading/portfolio[fold=2]"]


@pytest.mark.parametrize(
    ("name", "rows", "first", "last", "closes", "periods", "note"),
    [
        ("yahoo_old_msft", 300, "2020-01-02", "2021-03-11", (153.63069, 229.74210), 252, "adjusted closes"),
        ("yfinance_multiheader_spy", 300, "2023-10-20", "2024-12-30", (408.2542419, 579.809082), 252, ""),
        ("yfinance_history_tz_aapl", 300, "2023-09-22", "2024-11-29", (173.7090149, 237.3300018), 252, ""),
        ("yfinance_100x_error_aet", 23, "2022-05-03", "2022-06-06", (0.1455, 0.1455), 252, "-fold in one bar"),
        ("stooq_pl_wig20", 300, "2024-09-24", "2025-12-05", (2337.49, 2952.93), 252, ""),
        ("investing_com_btc", 202, "2024-01-01", "2024-07-20", (44183.4, 67148.5), 365, ""),
        ("binance_api_btcusdt_1d", 300, "2017-08-17", "2018-06-12", (4285.08, 6530), 365, ""),
        (
            "cryptodatadownload_btcusd_1h",
            300,
            "2019-10-04 22:00:00",
            "2019-10-17 09:00:00",
            (8184.87, 8035.88),
            8760,
            "",
        ),
        ("finrl_long_dow", 60, "2020-07-01", "2020-09-24", (89.49456024, 106.5893784), 252, "outside"),
    ],
)
def test_vendors_files(data, name, rows, first, last, closes, periods, note):
    found = read_prices(data / f"prices/{name}.csv")
    assert (len(found.times), *label(found.times)[[0, -1]], periods_a_year(found.times)) == (rows, first, last, periods)
    assert found.closes[[0, -1], 0] == pytest.approx(closes)
    assert note in " ".join(found.notes) and bool(note) == bool(found.notes)


BINANCE = "{},1,1,1,{},5,0,0,0,0,0,0\n"


@pytest.mark.parametrize(
    "text",
    [
        "Date,Close/Last,Volume,Open,High,Low\n01/14/2025,$11.00,5,$1,$20,$1\n01/13/2025,$10.00,5,$1,$20,$1",
        "Price,Close,Close,Open,Open\nTicker,A,B,A,B\nDate,,,,\n2025-01-13,10,5,1,1\n2025-01-14,11,6,1,1",
        ",Adj Close,Adj Close\n,A,B\nDate,,\n2025-01-13,10,5\n2025-01-14,11,6",
        BINANCE.format(1736726400000, 10) + BINANCE.format(1736812800000000, 11),
        "Closing prices\n\nDatum;A;LOW\n13.01.2025;10,0;5\n\n14.01.2025;11,0;",
        ",A,B\n13-Jan-25,10,5\n14-Jan-25,11,NA",
        "Low,Close,Date,High\n1,10,20250113,20\n1,11,20250114,20",
        "date,ticker,close\n2025-01-13,ABC,10\n2025-01-14,abc,11",
        "date,time,close\n2025-01-13,00:00,10\n2025-01-14,00:00,11",
    ],
)
def test_other_forms(text):
    found = read_prices(Path(write("prices.csv", text)).absolute())
    assert label(found.times).tolist() == ["2025-01-13", "2025-01-14"] and found.closes[:, 0].tolist() == [10, 11]


def test_a_folder_is_joined_by_date():
    write("all/A.csv", "date,close\n2025-01-13,10\n2025-01-15,12")
    write("all/B.csv", "Date;Close\n14/01/2025;5\n15/01/2025;6")
    found = read_prices(Path("all").absolute())
    assert found.assets == ["A", "B"] and np.nan_to_num(found.closes).tolist() == [[10, 0], [0, 5], [12, 6]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,close\n01/02/2025,10\n01/03/2025,11", "may have its day or its month first"),
        ("date,close\n2025-01-13,10\n2025-01-13,11\n2025-01-14,11", "two different prices for 2025-01-13"),
        ("date,close\n2025-01-13,10\n2025-01-14,-1", "line 3: close must be at least 0"),
        ("date,close\n2025-01-13,10\nsoon,1", "line 3: date must be a date"),
        ("date,open,high\n2025-01-13,10,11", "no column 'close'"),
        ("close,volume\n10,1\n11,1", "no column 'date'"),
    ],
)
def test_bad_prices_get_one_message(text, message):
    with pytest.raises(rlapps.InputError, match=message):
        rlapps.make("trading/portfolio", file=write("prices.csv", text))


@pytest.mark.parametrize(("aversion", "best", "growth"), [(2, 0.75, 0.0425), (3, 0.5, 0.035)])
def test_mertons_weight_and_its_sampled_utility(aversion, best, growth):
    rows = played("trading/merton", "closed-form", 3000, risk_aversion=aversion).rows
    assert rows["certainty_equivalent"] == pytest.approx(growth) and rows["return"].mean() / 10 == pytest.approx(
        growth, abs=0.002
    )
    assert played("trading/merton", "constant", 1, risk_aversion=aversion).rows["weight_error"] == pytest.approx(
        1 - best
    )


@pytest.mark.parametrize(
    ("rule", "settings", "expected"),
    [
        ("closed-form", {}, [911_227.0, 603_430.7, 1_275_355.6]),
        ("twap", {}, [662_500.0, 1_040_672.9, 1_745_500.0]),
        ("at-once", {}, [2_562_500, 0, 2_562_500]),
        ("closed-form", {"days": 60, "slices": 60, "volatility": 6 / 250**0.5}, [477_712.6, 476_456.3, 704_723.2]),
    ],
)
def test_almgren_and_chriss(rule, settings, expected):
    rows = played("trading/execution", rule, 2000, **settings).rows
    assert [rows[name][0] for name in ("expected_shortfall", "risk", "risk_adjusted_cost")] == pytest.approx(expected)
    assert rows["shortfall"].mean() == pytest.approx(expected[0], abs=expected[1] / 12 + 1)
    assert rows["shortfall"].std() == pytest.approx(expected[1], rel=0.06, abs=1e-3)


@pytest.mark.parametrize(
    ("aversion", "rule", "paper"),
    [
        (0.1, "closed-form", (65.0, 6.6, 2.9)),
        (0.1, "symmetric", (68.4, 12.7, 8.4)),
        (0.01, "closed-form", (68.6, 8.7, 5.1)),
        (0.01, "symmetric", (68.8, 12.8, 8.7)),
        (1, "closed-form", (31.4, 5.0, 1.7)),
        (1, "symmetric", (44.0, 11.0, 5.1)),
    ],
)
def test_avellaneda_and_stoikovs_table(aversion, rule, paper):
    rows = played("trading/market-making", rule, 25_000, risk_aversion=aversion).rows
    assert (rows["profit"].mean(), rows["profit"].std()) == pytest.approx(paper[:2], abs=1.0)
    assert np.sqrt(np.mean(rows["final_inventory"] ** 2)) == pytest.approx(paper[2], abs=0.3)


def test_the_certainty_equivalent_is_that_of_the_profits():
    rows = rlapps.evaluate("trading/market-making", "closed-form").episodes
    assert rows.certainty_equivalent.mean() == pytest.approx(62.7, abs=0.3)
    assert rows.certainty_equivalent.mean() == pytest.approx(-10 * np.log(np.exp(-rows.profit / 10).mean()), abs=0.2)


def test_learners_come_near_the_known_optima():
    def mean(name, steps, metric):
        return played(f"trading/{name}", trained(f"trading/{name}", "es", steps)[0], 200).rows[metric].mean()

    assert mean("execution", 500_000, "risk_adjusted_cost") < 1.01 * 1_275_355.6
    assert mean("merton", 8_000_000, "weight_error") < 0.08
