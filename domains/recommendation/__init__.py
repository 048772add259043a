"""Recommendation and advertising: which items to show, which variant to serve, and what to bid."""

from rlapps import Domain, Metric, Solver

from . import ab_test, clickbait, interests, sessions
from .bidding import rules as bids
from .bidding.market import BiddingSettings
from .bidding.picture import live_spend, spend_curve
from .bidding.simulator import Bidding
from .ratings import simulator as ratings
from .ratings.recommender import Recommender as Recommender

SLATE_RULES = {"popular": sessions.popular, "myopic": sessions.myopic}


def _session_metrics(engagement: str, kinds: str) -> list[Metric]:
    return [
        Metric("engagement", "higher", engagement),
        Metric("session_length", "higher", "slates"),
        Metric("diversity", "higher", "within a slate", share=True),
        Metric("coverage", "higher", f"of {kinds} in a session", share=True),
        Metric("clicked_quality", "higher"),
    ]


INTERESTS = Domain(
    interests.Interests,
    interests.InterestsSettings,
    _session_metrics("minutes", "topics"),
    SLATE_RULES | {"quality": interests.quality},
    privileged={"quality": "each topic's mean quality"},
)
RATINGS = Domain(
    ratings.Ratings,
    ratings.RatingsSettings,
    _session_metrics("clicks", "items"),
    SLATE_RULES | {"quality": ratings.quality},
    notes=ratings.RatingsSettings.notes,
    attachments=ratings.RatingsSettings.attachments,
)
CLICKBAIT = Domain(
    clickbait.Clickbait,
    clickbait.ClickbaitSettings,
    [Metric("engagement", "higher"), Metric("clickbait", "lower"), Metric("satisfaction", "higher", "at the end")],
    {"popular": clickbait.myopic, "myopic": clickbait.myopic, "kale": clickbait.kale},
    named_only=["popular"],
)
AB_TEST = Domain(
    ab_test.AbTest,
    ab_test.AbSettings,
    [Metric("regret", "lower", "conversions"), Metric("best_shown", "higher", "of visitors", share=True)],
    {"ab-split": ab_test.ab_split},
)
BIDDING = Domain(
    Bidding,
    BiddingSettings,
    [
        Metric("expected_clicks", "higher"),
        Metric("spent", "lower", "of the budget", share=True),
        Metric("win_rate", "higher", share=True),
        Metric("cost_per_click", "lower"),
        Metric("clicks", "higher"),
    ],
    {"rlb": bids.rlb, "constant": bids.constant, "linear": bids.linear, "pacing": bids.pacing},
    solvers={"hindsight": Solver(bids.hindsight, bound=True)},
    instances=BiddingSettings.test_episodes,
    notes=BiddingSettings.notes,
    picture=spend_curve,
    frame=live_spend,
)
