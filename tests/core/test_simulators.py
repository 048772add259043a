import numpy as np
import pytest
import simpy
from harness import example, played, toy, write
from scipy import stats

import rlapps
from rlapps import Episodes
from rlapps.scenario import load_scenario


def test_neighbouring_seeds_share_no_episode_with_each_other_or_with_tests():
    training = [Episodes.of("train", range(8), seed, run).keys for seed in range(10) for run in range(3)]
    held_out = [Episodes.of(split, range(1000), seed).keys for split in ("validation", "test") for seed in range(10)]
    keys = np.concatenate(training + held_out)
    assert len(np.unique(keys)) == len(keys)


def test_draws_have_their_distributions_and_are_independent():
    key = Episodes.of("test", [0]).keys[0]
    first, second = ([rlapps.uniform(key, source, index) for index in range(20_000)] for source in (0, 1))
    assert stats.kstest(first, "uniform").pvalue > 0.01
    assert stats.kstest([rlapps.normal(key, 2, index) for index in range(20_000)], "norm").pvalue > 0.01
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03 > abs(np.corrcoef(first[1:], first[:-1])[0, 1])


def test_a_test_episode_is_the_same_in_any_batch_and_in_an_env():
    few, many = (played(toy("pick"), "random", count).rows["return"] for count in (8, 300))
    assert few.tolist() == many[:8].tolist()
    env, total = rlapps.make(toy("pick"), split="test"), 0
    seen, _ = env.reset(options={"episode": 7})
    for _ in range(5):
        seen, reward, *_ = env.step(np.where(seen["action_mask"], seen["candidates"][:, 0], -1).argmax())
        total += reward
    assert total == played(toy("pick"), "first", 8).rows["return"][7]


class Twins(rlapps.SimPyModel):
    """Two processes wake on one event, and both want the only seat."""

    horizon = 10

    def start(self):
        self.seats, self.log, bell = 1, [], self.env.timeout(2)
        self.set_reward_rate(0.5)
        for name in "ab":
            self.env.process(self.sit(name, bell))

    def sit(self, name, bell):
        yield bell
        sits = yield self.decide(mask=[True, self.seats > 0], seats=self.seats)
        self.seats -= sits
        self.log.append((name, sits))


def test_a_decision_sees_the_one_before_it_and_forced_ones_are_skipped():
    batch = Twins.batch(None, 1, Episodes.of("test", [0]))
    batch.reset(np.array([0]), Episodes.of("test", [0]))
    batch.step(np.array([1]))
    assert batch.models[0].log == [("a", 1), ("b", 0)]
    assert (batch.terminated[0], batch.elapsed[0], batch.reward[0]) == (True, 10, 5)


def test_the_base_keeps_simpys_interrupts_and_errors():
    class Interrupted(Twins):
        def start(self):
            self.env.process(self.boss(self.env.process(self.sleep())))

        def sleep(self):
            try:
                yield self.env.timeout(5)
            except simpy.Interrupt:
                yield self.decide(mask=[True, True], now=self.env.now)
                raise ZeroDivisionError from None

        def boss(self, sleeper):
            yield self.env.timeout(1)
            sleeper.interrupt()

    batch = Interrupted.batch(None, 1, Episodes.of("test", [0]))
    batch.reset(np.array([0]), Episodes.of("test", [0]))
    assert batch.observation.context[0, 0] == 1
    with pytest.raises(ZeroDivisionError):
        batch.step(np.array([0]))


def test_a_copy_repeats_its_original_only_with_the_same_key():
    scenario, episodes, rows = load_scenario(example("cooling.py")), Episodes.of("test", [0, 1]), np.arange(2)
    real, copy, actions = scenario.batch(2, episodes), scenario.batch(2, episodes), np.full((2, 1), 0.5)
    real.reset(rows, episodes)
    for _ in range(10):
        real.step(actions)
    copy.copy_from(real, np.array([0, 0]), np.array([real.keys[0], 12345], np.uint64))
    assert np.array_equal(copy.observation.context[1], real.observation.context[0])
    for batch in [real, copy] * 10:
        batch.step(actions)
    assert np.array_equal(copy.observation.context[0], real.observation.context[0])
    assert copy.observation.context[1, 1] != real.observation.context[0, 1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("self.add_reward(float('nan'))", "The reward is nan at step 3 of test episode 0"),
        ("level = float('inf')", "field 'level' is inf at step 3 of test episode 0"),
        ("mask = [False, False]", "The mask is empty at step 3 of test episode 0"),
    ],
)
def test_a_fault_says_where_it_happened(line, message):
    model = f"""
    import rlapps
    class Model(rlapps.SimPyModel):
        horizon = 9
        def start(self):
            self.env.process(self.run())
        def run(self):
            while True:
                level, mask = 1.0, [True, True]
                if self.env.now == 3:
                    {line}
                yield self.decide(mask, level=level)
                yield self.env.timeout(1)
    """
    with pytest.raises(rlapps.JobError, match=message):
        played(write("model.py", model), "random")


@pytest.mark.parametrize(
    ("form", "rule"),
    [
        ("plain", lambda seen: int(seen.argmax())),
        ("finite", lambda seen: seen + 1),
        ("tuple", lambda seen: seen[0]),
        ("parts", lambda seen: [seen.argmax(), 1]),
        ("continuous", lambda seen: seen.argmax() + 1.0),
        ("masked", lambda seen: seen.raw),
    ],
)
def test_a_rule_on_a_plain_env_speaks_the_envs_own_language(form, rule):
    assert played(toy("match"), rule, form=form).rows["return"].tolist() == [5] * 20


def test_a_rule_that_returns_nonsense_is_told_so():
    with pytest.raises(rlapps.JobError, match="must return an index or 6 scores, not None"):
        played(toy("pick"), lambda seen: None)
    with pytest.raises(AttributeError, match="Did you mean 'duration'"):
        played("jobshop/taillard", lambda seen: seen.durations, 1)
