import numpy as np
import pandas as pd
import pytest
from harness import played, trained, write
from hypothesis import given, settings
from hypothesis import strategies as st
from rlapps_domains.channels.grid import hexagonal_grid, interference_graph
from rlapps_domains.channels.rules import bdcl
from rlapps_domains.channels.spectrum import FAILED, TOTALS, USERS, add_cells, empty_spectrum, occupy, switch

import rlapps
from rlapps.evaluation import finish
from rlapps.policies.rules import RulePolicy
from rlapps.scenario import load_scenario


def erlang_b(load, channels):
    blocking = 1.0
    for count in range(1, channels + 1):
        blocking = load * blocking / (count + load * blocking)
    return blocking


def test_the_grid_has_the_published_geometry():
    graph, colours = interference_graph(7, 7), hexagonal_grid(7, 7).colours
    assert graph.number_of_edges() == 311
    assert [graph.degree[cell] for cell in [(3, 3), (0, 0), (0, 6)]] == [18, 5, 8]
    assert all(colours[7 * a[0] + a[1]] != colours[7 * b[0] + b[1]] for a, b in graph.edges)


@pytest.mark.parametrize("calls", [150, 200, 350])
def test_fixed_assignment_agrees_with_erlang_b(calls):
    blocking = played("channels/7x7", "fixed", 12, calls_per_hour=calls, warm_up=15, rows=5).rows["blocking"]
    error = blocking.std(ddof=1) / np.sqrt(12)
    assert error < 0.0035
    assert blocking.mean() == pytest.approx(erlang_b(calls / 20, 10), abs=3 * error)


def test_maxavail_blocks_as_an_independent_simulator_does():
    assert played("channels/7x7", "maxavail", 12, warm_up=15).rows["blocking"].mean() == pytest.approx(
        0.1246, abs=0.003
    )


def test_every_policy_is_offered_the_same_calls():
    fixed, random = (played("channels/7x7", rule, 2, warm_up=1, minutes=5) for rule in ("fixed", "random"))
    fixed, random = (pd.DataFrame(result.tables["cells"]) for result in (fixed, random))
    assert fixed.offered.equals(random.offered) and not fixed.blocked.equals(random.blocked)


def afresh(model):
    """The totals, from the calls alone."""
    spectrum, reach, weights, totals = empty_spectrum(model.settings.grid, model.settings.channels), *model.network[1:]
    network = spectrum, reach, weights, np.zeros_like(totals)
    add_cells(*network)
    for channel in np.flatnonzero(model.network[0][USERS, 0, :-1] >= FAILED):
        switch(*network, channel, 1)
    for cell, channel in model.calls:
        occupy(*network, cell, channel, 1)
    return network[3]


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 5), st.integers(1, 9), st.sampled_from([0, 0.5]))
def test_no_actions_break_the_reuse_constraint(seed, rows, columns, channels, trouble):
    extras = {"handoffs": trouble, "failures_per_hour": 100 * trouble, "unevenness": trouble, "rush": trouble}
    env = rlapps.make("channels/7x7", rows=rows, columns=columns, channels=channels, training_minutes=5, **extras)
    env.action_space.seed(seed)
    env.reset(seed=seed)
    graph, model, over = interference_graph(rows, columns), env.batch.models[0], False
    while not over:
        over = env.step(env.action_space.sample())[3]
        calls = {(divmod(cell, columns), channel) for cell, channel in model.calls}
        assert not any((other, channel) in calls for cell, channel in calls for other in graph[cell])
    assert model.network[3] == pytest.approx(afresh(model), abs=1e-6)


def test_hand_offs_agree_with_a_published_simulator():
    """Soernes' dca logs 22.75% blocked and about 17.3% of hand-offs dropped, under random channels."""
    rows = played("channels/handoffs", "random", 8, warm_up=15).rows
    assert rows["blocking"].mean() == pytest.approx(0.2275, abs=0.006)
    assert rows["dropped"].mean() / 0.15 == pytest.approx(0.173, abs=0.015)


def test_uneven_cells_each_follow_erlang_b():
    cells = pd.DataFrame(played("channels/uneven", "fixed", 6, warm_up=15).tables["cells"]).groupby("cell").sum()
    assert cells.offered.max() > 5 * cells.offered.min() and cells.offered.mean() == pytest.approx(6 * 200, rel=0.02)
    expected = np.average(erlang_b(cells.offered / 6 / 20, 10), weights=cells.offered)
    assert cells.blocked.sum() / cells.offered.sum() == pytest.approx(expected, abs=0.01)


def test_a_line_needs_three_sets_of_channels():
    assert played("channels/line", "fixed", 6).rows["blocking"].mean() == pytest.approx(erlang_b(6, 8), abs=0.006)


def test_the_rush_swings_the_load_and_failures_drop_calls():
    env, arrivals, over = rlapps.make("channels/rush-hour", split="test", warm_up=0, rows=3, columns=3), [], False
    env.reset()
    while not over:
        seen, _, _, over, info = env.step(int(env.action_masks().argmax()))
        arrivals += [env.batch.models[0].env.now] * int(seen["context"][0] == 0)
    quarters = np.histogram(arrivals, [0, 15, 45, 60])[0]
    assert quarters[1] / (quarters[0] + quarters[2]) == pytest.approx((np.pi + 1) / (np.pi - 1), rel=0.15)
    assert info["dropped"] > 0


def test_in_a_users_complete_graph_all_cells_share_one_pool():
    file = write("cells.csv", "Cell A;Cell B\nnorth;east\neast;west\nwest;north\n")
    result = played("channels/7x7", "maxavail", 20, file=file, channels=30, minutes=120)
    assert result.rows["blocking"].mean() == pytest.approx(erlang_b(30, 30), abs=0.01)
    assert set(result.tables["cells"]["cell"]) == {"north", "east", "west"}


def test_bdcl_borrows_only_when_its_own_are_gone_and_beats_fixed():
    env = rlapps.make("channels/7x7", training_minutes=4)
    (seen, _), policy, borrowed, over = env.reset(seed=0), RulePolicy(bdcl, env.spaces, {}), 0, False
    while not over:
        action, own = policy.act(env.batch.observation, np.zeros(1, int))[0], seen["candidates"][:, 1] > 0
        if not seen["context"][0]:
            assert own[action] or not own.any()
            borrowed += action < 70 and not own[action]
        seen, _, _, over, _ = env.step(action)
    assert borrowed > 10
    assert played("channels/7x7", "bdcl", 2).rows["blocking"].mean() < erlang_b(10, 10) - 0.04


def test_afterstate_td_learns_to_block_less_than_maxavail():
    small = {"rows": 4, "columns": 4, "channels": 21, "calls_per_hour": 70, "warm_up": 10, "minutes": 120}
    policy = trained("channels/7x7", "afterstate-td", 120_000, **small)[0]
    ours, rule = (played("channels/7x7", one, 10, **small).rows["blocking"].mean() for one in (policy, "maxavail"))
    assert ours < 0.99 * rule


def test_afterstate_td_does_not_take_the_rush_for_the_worth_of_a_call():
    """A call lasts 3 minutes and is discounted by 1 a minute, so it is worth 3/4 at most, however busy the hour."""
    small = {"rows": 4, "columns": 4, "channels": 21, "calls_per_hour": 60}
    policy = trained("channels/rush-hour", "afterstate-td", 40_000, **small)[0]
    weights = dict(zip(TOTALS, policy.weights, strict=False))
    assert 0.5 < weights["calls"] < 0.9
    assert weights["handoff_due"] == weights["handoff_stuck"] == 0  # never seen


def test_the_luck_has_a_mean_of_zero():
    settings = {"rows": 2, "columns": 2, "channels": 12, "calls_per_hour": 90, "handoffs": 0.4, "training_minutes": 10}
    scenario, episodes = load_scenario("channels/rush-hour", settings), rlapps.Episodes.of("train", range(400), 0)
    batch = scenario.batch(400, episodes)
    finish(batch, RulePolicy(bdcl, batch.spaces, {}), episodes)
    luck = batch.hidden[:, 0]
    assert abs(luck.mean()) < 3 * luck.std() / 20 < 2
