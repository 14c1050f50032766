"""Clustering the columns of X: the gap statistic and the groupers."""
