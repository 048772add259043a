"""Trading: a portfolio on any prices, and three problems whose best policy is known."""

from rlapps import Domain, Metric

from . import execution, market_making, merton
from .portfolio import rules
from .portfolio.performance import deflate
from .portfolio.picture import equity_curve, live_equity
from .portfolio.settings import PortfolioSettings
from .portfolio.simulator import Portfolio

KNOWN = {"closed-form": "the model"}
PORTFOLIO = Domain(
    Portfolio,
    PortfolioSettings,
    [
        Metric("final_wealth", "higher", "times the start"),
        Metric("sharpe", "higher"),
        Metric("max_drawdown", "lower", share=True),
        Metric("sortino", "higher"),
        Metric("turnover", "lower", "a bar", share=True),
        Metric("deflated_sharpe", "higher", "chance of real skill", share=True),
        Metric("growth", "higher", "a year"),
        Metric("volatility", "lower", "a year"),
        Metric("skewness", "higher"),
        Metric("kurtosis", "lower"),
    ],
    {
        "cash": rules.cash,
        "buy-and-hold": rules.buy_and_hold,
        "momentum": rules.momentum,
        "min-variance": rules.min_variance,
        "equal-weight": rules.equal_weight,
    },
    instances=PortfolioSettings.test_period,
    variants=PortfolioSettings.folds,
    finalise=deflate,
    notes=PortfolioSettings.notes,
    picture=equity_curve,
    frame=live_equity,
)
MERTON = Domain(
    merton.Merton,
    merton.MertonSettings,
    [Metric("certainty_equivalent", "higher", "growth a year"), Metric("weight_error", "lower")],
    {"constant": merton.constant, "closed-form": merton.closed_form},
    privileged=KNOWN,
)
EXECUTION = Domain(
    execution.Execution,
    execution.ExecutionSettings,
    [Metric(name, "lower") for name in ("risk_adjusted_cost", "expected_shortfall", "risk", "shortfall")],
    {"twap": execution.twap, "at-once": execution.at_once, "closed-form": execution.closed_form},
    privileged=KNOWN,
)
MARKET_MAKING = Domain(
    market_making.MarketMaking,
    market_making.MarketMakingSettings,
    [Metric("certainty_equivalent", "higher"), Metric("profit", "higher"), Metric("final_inventory", "lower", "units")],
    {"symmetric": market_making.symmetric, "closed-form": market_making.closed_form},
    privileged=KNOWN,
    finalise=market_making.certainty_equivalents,
)
