# The group lasso as cv.grpreg tunes it.

tuned_by_grpreg <- function(x, y, group, fold, new) {
  fit <- suppressWarnings(grpreg::cv.grpreg(x, y, group, family = "binomial", fold = fold))
  list(
    link = stats::predict(fit, new, type = "link"),
    n_coef = sum(stats::coef(fit)[-1] != 0)
  )
}
