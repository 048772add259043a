"""Insulin for type 1 diabetes, in the UVA/Padova equations of 2008 as simglucose (Xie, 2018) has them."""
