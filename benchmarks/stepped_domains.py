"""Steps a CPU second of the treatment, trading and recommendation kernels against their peers, under random actions."""

from timing import env_rate, peer_rate, take_turns, use_one_thread

use_one_thread()

from functools import partial

SIMGLUCOSE = """
sys.modules["pkg_resources"] = types.SimpleNamespace(resource_filename=lambda name, path: f"{FOLDER}/{name}/{path}")
from datetime import datetime
from simglucose.simulation.env import T1DSimEnv
from simglucose.patient.t1dpatient import T1DPatient
from simglucose.sensor.cgm import CGMSensor
from simglucose.actuator.pump import InsulinPump
from simglucose.simulation.scenario_gen import RandomScenario
from simglucose.controller.base import Action
parts = T1DPatient.withName("adult#001"), CGMSensor.withName("Dexcom", seed=1), InsulinPump.withName("Insulet")
env = T1DSimEnv(*parts, RandomScenario(datetime(2020, 1, 1), seed=1))
env.reset()
def step():
    if env.step(Action(0.06 * np.random.rand(), 0))[2]:
        env.reset()
"""
# The same equations in Python, at our tolerance, through SciPy's two ways to LSODA.
LSODA = """
from scipy.integrate import odeint, solve_ivp
from rlapps_domains.treatment.hiv import START, TOLERANCE, rates
state, slopes, count = np.array(START), [0.0] * 6, 0
def slope(time, values, inputs):
    rates.py_func(values.tolist(), inputs, slopes)
    return slopes
def step():
    global state, count
    rti, pi, count = 0.7 * (np.random.rand() < 0.5), 0.3 * (np.random.rand() < 0.5), count + 1
    inputs = ((1 - rti) * 8e-7, (1 - 0.34 * rti) * 1e-4, 70 * (1 - pi))
    state = state if count % 200 else START
    state = {}
"""
ODEINT = "odeint(slope, state, [0, 5], (inputs,), rtol=TOLERANCE, mxstep=10**5, tfirst=True)[1]"
SOLVE_IVP = "solve_ivp(slope, [0, 5], state, 'LSODA', args=(inputs,), rtol=TOLERANCE).y[:, -1]"
DTRGYM = """
sys.modules["DTRGym"] = package = types.ModuleType("DTRGym")
package.__path__ = [f"{FOLDER}/DTRGym"]
for name in ("tianshou", "tianshou.env", "pygame"):
    sys.modules[name] = unittest.mock.MagicMock()
from DTRGym import ahn_chemo_env as peer
peer.float = lambda value: np.asarray(value).item()  # NumPy no longer turns an array of one into a number
env = peer.create_AhnChemoEnv_continuous_setting1()
env.unwrapped.spec = types.SimpleNamespace()
env.reset(seed=0)
def step():
    if any(env.step(np.random.rand(1).astype(np.float32))[2:4]):
        env.reset()
"""
FINRL = """
Env = runpy.run_path(f"{FOLDER}/finrl/meta/env_stock_trading/env_stocktrading_np.py")["StockTradingEnv"]
prices = 100 * np.exp(0.01 * np.random.randn(2000, 20).cumsum(0))
arrays = {"price_array": prices, "tech_array": np.random.randn(2000, 160), "turbulence_array": np.zeros(2000)}
env = Env(arrays | {"if_train": True})
env.reset()
def step():
    if env.step(np.random.uniform(-1, 1, 20))[2]:
        env.reset()
"""
RECSIM = """
for name in ("tensorflow", "tensorflow.compat", "tensorflow.compat.v1", "gin", "gin.tf", "recsim.simulator.runner_lib"):
    sys.modules[name] = unittest.mock.MagicMock()
sys.modules["gin"].configurable = lambda kind: kind
np.float, np.int = float, int
sys.modules["six"] = types.SimpleNamespace(add_metaclass=lambda kind: lambda cls: cls)
from recsim.environments import interest_evolution
settings = {"num_candidates": 10, "slate_size": 3, "resample_documents": True, "seed": 0}
env = interest_evolution.create_environment(settings)
env.reset()
def step():
    if env.step(np.random.permutation(10)[:3])[2]:
        env.reset()
"""
PEERS = {
    "simglucose": ("treatment/diabetes", "simglucose==0.2.11", SIMGLUCOSE),
    "solve_ivp": ("treatment/hiv", None, LSODA.format(SOLVE_IVP)),
    "odeint": ("treatment/hiv", None, LSODA.format(ODEINT)),
    "DTRGym": ("treatment/chemo", "DTRGym==0.1.0", DTRGYM),
    "FinRL": ("trading/sp500", "finrl==0.3.7", FINRL),
    "RecSim": ("recommendation/interests", "recsim==0.2.4", RECSIM),
}

for title, (scenario, *peer) in PEERS.items():
    ours = {name: partial(env_rate, scenario, size) for name, size in (("single", None), ("vector", 256))}
    rates = take_turns({"peer": partial(peer_rate, *peer)} | ours, rounds=3)
    ratios = ", ".join(f"{name} {rates[name]:,.0f} ({rates[name] / rates['peer']:,.0f}x)" for name in ours)
    print(f"{scenario}: {title} {rates['peer']:,.0f}, {ratios}", flush=True)
print(f"trading/market-making, 1,000 rows: {env_rate('trading/market-making', 1000):,.0f}")
