"""Bidding for advertisements under a budget, in the task of Cai et al. (2017)."""
