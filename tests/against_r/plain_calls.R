# Calls as an R user would write them, on raw data and each package's own grid.

surv <- function(y) cbind(time = y[, 1], status = y[, 2])

# glmnet 5.0 moved thresh into a list, and must be told the rule for ties.
tight_glmnet <- function(fitter, ...) {
  if (utils::packageVersion("glmnet") >= "5.0") {
    fitter(..., control = list(thresh = 1e-20, maxit = 1e7), cox.ties = "breslow")
  } else {
    fitter(..., thresh = 1e-20, maxit = 1e7)
  }
}

glmnet <- function(x, y, family, ...) {
  if (family == "cox") y <- surv(y)
  fit <- tight_glmnet(glmnet::glmnet, x, y, family, nlambda = 5, lambda.min.ratio = 0.05, ...)
  coef <- drop(simplify2array(lapply(c(fit$beta), as.matrix)))
  list(
    lambdas = fit$lambda, coef = aperm(coef, c(2, if (is.list(fit$beta)) 3, 1)),
    intercept = if (family == "cox") 0 else drop(t(fit$a0))
  )
}

cv_glmnet <- function(x, y, family, ...) {
  fit <- tight_glmnet(glmnet::cv.glmnet, x, y, family = family, ...)
  list(mean = fit$cvm, se = fit$cvsd, chosen = c(fit$lambda.min, fit$lambda.1se))
}

grpreg <- function(x, y, family, group, penalty, eps = 1e-12, max.iter = 1e6, ...) {
  run <- function(fitter, ...) {
    fitter(x, y, group, ..., nlambda = 12, lambda.min = 0.1, eps = eps, max.iter = max.iter)
  }
  fit <- if (family == "cox") {
    run(grpreg::grpsurv, penalty = penalty, ...)
  } else if (penalty == "gBridge") {
    run(grpreg::gBridge, family = family, ...)
  } else {
    run(grpreg::grpreg, family = family, penalty = penalty, ...)
  }
  beta <- if (family == "cox") rbind(0, fit$beta) else fit$beta
  down <- order(-fit$lambda)
  list(lambdas = fit$lambda[down], coef = t(beta[-1, down]), intercept = beta[1, down])
}

# Its results stay on its own scale: columns of unit length.
sgl <- function(x, y, type, index, alpha, thresh = 1e-7, step = 10 * nrow(x), nlam = 5, ...) {
  data <- if (type == "cox") list(x = x, time = y[, 1], status = y[, 2]) else list(x = x, y = y)
  fit <- SGL::SGL(data, index, type, alpha = alpha, nlam = nlam, thresh = thresh, step = step, ...)
  list(
    lambdas = fit$lambdas, coef = t(fit$beta / fit$X.transform$X.scale),
    intercept = if (type == "cox") 0 else fit$intercept
  )
}

pclasso <- function(x, y, groups, standardize = TRUE, thr = 1e-14, ...) {
  fit <- pcLasso::pcLasso(x, y,
    groups = groups, standardize = standardize, nlam = 5, lambda.min.ratio = 0.05, thr = thr, ...
  )
  beta <- if (fit$overlap) fit$origbeta else fit$beta
  list(lambdas = fit$lambda, coef = t(beta), intercept = fit$a0, theta = fit$theta)
}

# Runs a test's own R code on its data.
evaluate <- function(code, ...) eval(parse(text = code), list(...))
