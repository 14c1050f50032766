"""pcLasso with many groups: Newton's method in the rows, over one small lasso for each group."""
