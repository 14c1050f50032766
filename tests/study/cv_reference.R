# R's own cross-validation and information criteria, called plainly.

cross_validate <- function(x, y, family, measure, lambda, fold, weights, offset) {
  if (family == "cox") y <- survival::Surv(y[, 1], y[, 2])
  tight <- list(thresh = 1e-18, maxit = 1e7)
  if (utils::packageVersion("glmnet") >= "5.0") tight <- list(control = tight)
  arguments <- list(
    x, y, family = family, type.measure = measure, lambda = lambda, foldid = fold,
    weights = weights, offset = offset
  )
  fit <- suppressWarnings(do.call(glmnet::cv.glmnet, c(arguments, tight)))
  list(mean = fit$cvm, se = fit$cvsd, chosen = c(fit$lambda.min, fit$lambda.1se))
}

criteria <- function(x, y, group, family, penalty, lambda) {
  fit <- grpreg::grpreg(
    x, y, group, penalty = penalty, family = family, lambda = lambda, eps = 1e-12, max.iter = 1e6
  )
  list(df = fit$df, aic = stats::AIC(fit), bic = stats::BIC(fit))
}

survival_curves <- function(x, y, ties, weights, times) {
  fit <- survival::coxph(
    survival::Surv(y[, 1], y[, 2]) ~ x, weights = weights, ties = ties, robust = FALSE,
    model = TRUE, eps = 1e-11
  )
  curves <- survival::survfit(fit, newdata = list(x = x), se.fit = FALSE)
  list(
    survival = t(summary(curves, times = times, extend = TRUE)$surv[, 1:3]),
    concordance = fit$concordance[["concordance"]],
    log_likelihood = fit$loglik[2]
  )
}
