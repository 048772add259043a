"""A day of meals, a glucose sensor and an insulin pump."""

from typing import Any

import numpy as np

from rlapps import Array, Episodes, Spaces, lean_jit, normal, record_type, uniform

from ..ode import integrate, scratch
from ..patients import NOISE, OWN, Charted, chart, is_measured, varied
from .cohort import PATIENT, DiabetesSettings

FIELDS = (
    "glucose", "glucose_measured", "trend", "excess", "meal", "suggested_bolus", "insulin_on_board", "carbs_on_board",
    "hour", "basal_rate", "carb_ratio", "correction_factor",
)  # fmt: skip
GLUCOSE, MEASURED, TREND, EXCESS, MEAL, SUGGESTED, INSULIN, CARBS, HOUR, BASAL, CARB_RATIO, CORRECTION = range(12)
LIMITS = {"relative": (4.0, 2.0), "absolute": (6.0, 30.0)}
# Each meal's chance; the mean, deviation, earliest and latest of its minute; the mean and deviation of its grams.
MENU = np.array(
    [
        [0.95, 420, 60, 300, 540, 45, 10],
        [0.3, 570, 30, 540, 600, 10, 5],
        [0.95, 720, 60, 600, 840, 70, 10],
        [0.3, 900, 30, 840, 960, 10, 5],
        [0.95, 1080, 60, 960, 1200, 80, 10],
        [0.3, 1290, 30, 1200, 1380, 10, 5],
    ]
)
MEALS = ("random", "standard", "none")
EATING = 5.0  # grams a minute
EATS, WHEN, GRAMS = range(OWN, OWN + 3)  # outside sources
IN_RANGE, LOW, VERY_LOW, VERY_HIGH, LOW_RISK, HIGH_RISK, UNITS, SEVERE = range(8)  # tallies
DAY = record_type(
    **dict.fromkeys(["queued", "stomach", "grams", "sensor", "error", "next_error", "pace"], np.float64),
    **dict.fromkeys(["meal", "meal_at", "knot"], np.int64),
    eating=np.bool_,
)
OPTIONS = record_type(
    **dict.fromkeys(["noise", "missing", "variability"], np.float64),
    **dict.fromkeys(["minutes", "horizon", "meals"], np.int64),
    relative=np.bool_,
)
TOLERANCE, FAILURE = 2e-4, -50.0


class Diabetes(Charted):
    traces = ("hour", "glucose (mg/dL)", "meal (g)", "basal (U/h)", "bolus (U)")
    objectives = ("efficacy", "side_effects")

    def __init__(self, settings: DiabetesSettings, size: int, episodes: Episodes) -> None:
        spaces = Spaces.continuous(FIELDS, [0, 0], LIMITS[settings.dosing]).with_hidden(["plasma", "gut", "acting"])
        super().__init__(spaces, size, settings.horizon, 8)
        self.settings, self.who = settings, np.zeros(size, np.int64)
        self.body, self.patients, self.days = np.zeros((size, 13)), np.zeros(size, PATIENT), np.zeros(size, DAY)
        self.state = [self.body, self.patients, self.days, self.tallies, self.who, self.hidden]
        self.arrays = (
            self.keys,
            self.body,
            self.patients,
            self.days,
            self.tallies,
            self.observation.context,
            self.hidden,
        )
        self.extras = (self.parts, self.history, scratch(13))
        own = (settings.minutes, settings.horizon, MEALS.index(settings.meals), settings.dosing == "relative")
        self.options = np.array([(settings.noise, settings.missing, settings.variability, *own)], OPTIONS)
        self.cohort = settings.cohort

    def start(self, rows: Array, episodes: Episodes) -> None:
        who = self.who[rows] = episodes.numbers % len(self.cohort[0])
        self.patients[rows], self.body[rows] = self.cohort[0][who], self.cohort[1][who]
        self.days[rows] = self.tallies[rows] = self.observation.context[rows] = 0
        _start(rows, self.arrays, self.options)

    def advance(self, actions: Array) -> None:
        _advance(actions, self.status, self.arrays, self.extras, self.options)

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        tallies, horizon = self.tallies[rows].T, self.settings.horizon
        shares = {"time_in_range": IN_RANGE, "below_70": LOW, "below_54": VERY_LOW, "above_250": VERY_HIGH}
        means = {
            name: tallies[index] / horizon for name, index in (shares | {"lbgi": LOW_RISK, "hbgi": HIGH_RISK}).items()
        }
        return means | {"insulin": tallies[UNITS] / self.settings.days, "severe_hypoglycaemia": tallies[SEVERE] > 0}


@lean_jit
def risks(glucose: float) -> tuple[float, float]:
    """Kovatchev's risks of a low and of a high glucose. Their means over all readings are LBGI and HBGI."""
    scale = 1.509 * (np.log(max(glucose, 2.0)) ** 1.084 - 5.381)
    risk = 10 * scale**2 if 20 < glucose < 600 else 100.0
    return (risk, 0.0) if scale < 0 else (0.0, risk)


@lean_jit
def rates(x: Array, inputs: Any, slopes: Array) -> None:
    """Gut (0 to 2), glucose (3, 4), insulin and its action (5 to 9), and under the skin (10 to 12)."""
    p, eating, infusion, stomach = inputs
    emptying, held = p.kmax, x[0] + x[1]
    if stomach > 0 and held > 1e-3:  # tanh(z) + 1 is 2 / (1 + exp(-2z))
        full = 1 / (1 + np.exp(-5 * (held / stomach - p.b) / (1 - p.b)))
        empty = 1 / (1 + np.exp(5 * (held / stomach - p.d) / p.d))
        emptying = p.kmin + (p.kmax - p.kmin) * (full + empty)
    slopes[0] = 1000 * eating - p.kmax * x[0]
    slopes[1] = p.kmax * x[0] - emptying * x[1]
    slopes[2] = emptying * x[1] - p.kabs * x[2]
    made, exchange = max(p.kp1 - p.kp2 * x[3] - p.kp3 * x[8], 0), p.k1 * x[3] - p.k2 * x[4]
    slopes[3] = (made + p.f * p.kabs * x[2] / p.BW - p.Fsnc - p.ke1 * max(x[3] - p.ke2, 0) - exchange) * (x[3] >= 0)
    slopes[4] = (exchange - (p.Vm0 + p.Vmx * x[6]) * x[4] / (p.Km0 + x[4])) * (x[4] >= 0)
    slopes[5] = p.m1 * x[9] - (p.m2 + p.m4) * x[5] + p.ka1 * x[10] + p.ka2 * x[11]
    insulin = x[5] / p.Vi
    slopes[6], slopes[7], slopes[8] = p.p2u * (insulin - p.Ib - x[6]), p.ki * (insulin - x[7]), p.ki * (x[7] - x[8])
    slopes[9] = p.m2 * x[5] - (p.m1 + p.m30) * x[9]
    slopes[10], slopes[11] = 6000 * infusion / p.BW - (p.ka1 + p.kd) * x[10], p.kd * x[10] - p.ka2 * x[11]
    slopes[12] = p.ksc * (x[3] - x[12])


@lean_jit
def _plan_meal(key: Any, day: Any, kind: int) -> None:
    """Draws the next meal, which may be one of 0 g."""
    number = day.meal
    chance, usual, spread, earliest, latest, grams, deviation = MENU[number % len(MENU)]
    minute, day.grams, day.meal = usual, grams * (kind == 1 and chance > 0.5), number + 1
    if kind == 0:
        for attempt in range(8):
            minute = usual + spread * normal(key, WHEN, 8 * number + attempt)
            if earliest <= minute <= latest:
                break
        size = max(np.round(grams + deviation * normal(key, GRAMS, number)), 0)
        day.grams = size * (uniform(key, EATS, number) < chance)
    day.meal_at = 1440 * (number // len(MENU)) + int(min(max(minute, earliest), latest))


@lean_jit
def _sensor_error(key: Any, day: Any, minute: int) -> float:
    """Breton and Kovatchev's (2008) error every 15 minutes, and a line in between."""
    while 15 * (day.knot - 1) <= minute:
        day.sensor = (day.sensor + normal(key, NOISE, day.knot)) * (0.7 if day.knot else 1)
        day.error, day.next_error = day.next_error, -5.47 + 15.9574 * np.sinh((day.sensor + 0.5444) / 1.6898)
        day.knot += 1
    return day.error + (day.next_error - day.error) * (minute % 15) / 15


@lean_jit
def _observe(row: int, step: int, arrays: Any, options: Any) -> None:
    keys, bodies, patients, days, _, context, hidden = arrays
    key, body, p, day, seen = keys[row], bodies[row], patients[row], days[row], context[row]
    minute, error = step * options.minutes, 0.0
    if options.noise:
        error = options.noise * _sensor_error(key, day, minute)
    seen[MEASURED] = measured = is_measured(key, step, 0, options.missing)
    reading = min(max(body[12] / p.Vg + error, 39), 600) if measured else seen[GLUCOSE]
    if step:
        seen[TREND] += (reading - seen[GLUCOSE] - options.minutes * seen[TREND]) / 20  # mg/dL a minute, smoothed
        seen[EXCESS] += (reading - 140 - seen[EXCESS]) * options.minutes / 180
    seen[GLUCOSE], seen[HOUR], seen[MEAL] = reading, minute % 1440 / 60, 0
    while day.meal_at < minute + options.minutes:
        seen[MEAL] += day.grams
        _plan_meal(key, day, options.meals)
    seen[SUGGESTED] = (seen[MEAL] / p.CR + (reading > 150) * (reading - 140) / p.CF) * (seen[MEAL] > 0)
    hidden[row, 0], hidden[row, 1] = body[3] / p.Vg / 50 - 2.5, (body[0] + body[1] + body[2]) / p.BW / 500
    hidden[row, 2] = body[6] / p.Ib


@lean_jit
def _start(rows: Array, arrays: Any, options: Array) -> None:
    keys, _, patients, days, _, context, _ = arrays
    for row in rows:
        p, days[row].pace = patients[row], 1.0
        p.Vmx *= varied(keys[row], 0, options[0].variability)
        p.kabs *= varied(keys[row], 1, options[0].variability)
        p.kmin *= varied(keys[row], 2, options[0].variability)
        context[row, BASAL], context[row, CARB_RATIO], context[row, CORRECTION] = p.u2ss * p.BW / 100, p.CR, p.CF
        _plan_meal(keys[row], days[row], options[0].meals)
        _observe(row, 0, arrays, options[0])


@lean_jit
def _live(body: Array, p: Any, day: Any, minutes: int, basal: float, bolus: float, work: Array) -> None:
    """Minute by minute while the patient eats or gets a bolus, and otherwise in one go."""
    while minutes:
        bite = min(day.queued, EATING)
        if bite and not day.eating:
            day.stomach = body[0] + body[1]
        day.queued, day.stomach, day.eating = day.queued - bite, day.stomach + 1000 * bite, bite > 0
        span, inputs = 1 if bite or bolus else minutes, (p, bite, basal / 60 + bolus, day.stomach)
        day.pace = integrate(rates, inputs, 13, body, float(span), day.pace, TOLERANCE, 10.0, work)
        minutes, bolus = minutes - span, 0.0


@lean_jit
def _advance(actions: Array, status: Array, arrays: Any, extras: Any, all_options: Array) -> None:
    (_, bodies, patients, days, tallies, context, _), (parts, history, work), options = arrays, extras, all_options[0]
    for row in range(len(status)):
        record, body, p, seen, tally = status[row], bodies[row], patients[row], context[row], tallies[row]
        if not record.live:
            continue
        basal, bolus, minutes, meal = (
            np.float64(actions[row, 0]),
            np.float64(actions[row, 1]),
            options.minutes,
            np.float64(seen[MEAL]),
        )
        if options.relative:
            basal, bolus = basal * seen[BASAL], bolus * seen[SUGGESTED]
        chart(history, row, record.steps, ((record.steps - 1) * minutes / 60, body[12] / p.Vg, meal, basal, bolus))
        days[row].queued += meal
        _live(body, p, days[row], minutes, basal, bolus, work)
        glucose = body[12] / p.Vg
        low, high = risks(glucose)
        record.elapsed, record.terminated = minutes, not 10 <= glucose <= 600
        record.truncated = record.steps >= options.horizon and not record.terminated
        # A failure stands for the rest of the episode, so that ending early never flatters.
        count = 1 + record.terminated * (options.horizon - record.steps)
        for index, value in enumerate((70 <= glucose <= 180, glucose < 70, glucose < 54, glucose > 250)):
            tally[index] += count * value
        tally[LOW_RISK], tally[HIGH_RISK] = tally[LOW_RISK] + count * low, tally[HIGH_RISK] + count * high
        tally[UNITS] += basal * minutes / 60 + bolus
        tally[SEVERE] += glucose < 40
        efficacy = minutes / 60 * ((70 <= glucose <= 180) - high / 100)
        side_effects = -minutes / 60 * ((glucose < 70) + low / 20) + FAILURE * record.terminated
        parts[row, 0], parts[row, 1], record.reward = efficacy, side_effects, efficacy + side_effects
        # Both in hours of the basal rate that they need or replace.
        seen[INSULIN] = (
            seen[INSULIN] * (1 - minutes / 100) + (bolus + (basal - seen[BASAL]) * minutes / 60) / seen[BASAL]
        )
        seen[CARBS] = seen[CARBS] * (1 - minutes / 100) + meal / p.CR / seen[BASAL]
        _observe(row, record.steps, arrays, options)
