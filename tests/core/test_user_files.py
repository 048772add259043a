"""The one table reader, and every reader's limit of size."""

import os
from pathlib import Path

import pytest
from harness import write
from hypothesis import given
from hypothesis import strategies as st

import rlapps

COLUMNS = {"name": (), "amount": ()}


def table(text):
    return rlapps.read_table(write("table.csv", text), COLUMNS, list(COLUMNS))


def test_one_name_in_several_spellings_is_one_label():
    names = ["Café 1", "Cafe\u0301\u00a01", "CAFÉ 1", "other"]
    found = table("name,amount\n" + "".join(f"{name},1\n" for name in names))
    assert found.labels("name")[0].tolist() == [0, 0, 1, 2]
    codes, labels = found.labels("name", any_case=True)
    assert (codes.tolist(), labels) == ([0, 0, 0, 1], ["Café 1", "other"])


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]),
    st.sampled_from(["-{}", "({})", "\u2212{}"]),
    st.sampled_from(";\t|"),
)
def test_numbers_read_alike_however_they_are_written(cents, marks, negative, separator):
    def written(amount):
        text = f"{abs(amount) / 100:,.2f}".translate(str.maketrans(",.", marks))
        return negative.format(text) if amount < 0 else text

    rows = "".join(f"a{separator}{written(amount)}\n\n" for amount in cents)
    found = table(f"A title\n\nName{separator}AMOUNT (EUR)\n{rows}")
    assert found.numbers("amount", low=-1e9).tolist() == [amount / 100 for amount in cents]


SCENARIOS = [
    "channels/7x7", "driving/highway-fast", "elevator/lunch", "jobshop/taillard", "recommendation/bidding",
    "recommendation/ratings", "routing/nsfnet", "textbook/maze", "trading/portfolio", "treatment/diabetes",
    "treatment/icu-sepsis",
]  # fmt: skip
READERS = {name: lambda path, name=name: rlapps.evaluate(name, settings={"file": path}) for name in SCENARIOS}
READERS |= {"log": rlapps.estimate, "results": rlapps.load_results, "study.toml": rlapps.compare}


@pytest.mark.parametrize("reader", READERS)
def test_a_file_past_the_limit_is_refused_unread(reader):
    os.truncate(path := write(f"huge{Path(reader).suffix or '.csv'}", ""), 2**40)  # a hole, which takes no space
    with pytest.raises(rlapps.InputError, match=r"larger than the limit of [\d,]+ MB"):
        READERS[reader](path)
